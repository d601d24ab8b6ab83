//! TD learning on an autoregression with a quadratic cost, whose value is quadratic too.

use std::sync::Arc;

use ndarray::array;
use retrograde_core_types::{Block, Law, Model, Noise, Objective, Policy, State, Watch};
use retrograde_td_learning::{Criterion, Learner, LeastSquaresTd, TdLambda, Terms, Trajectory};

use crate::{assert_close, value_at, variables};

struct NoControl;

impl Policy for NoControl {
    fn decide(&self, _: usize, states: &Block) -> Block {
        Block::scratch(0, states.lanes())
    }
}

fn check<L: Learner>(learner: fn(usize, Criterion, f64) -> L, lambdas: [f64; 2]) {
    for (criterion, discount) in [(Criterion::Discounted, 0.8), (Criterion::Average, 1.0)] {
        let [x, shock] = variables(["x", "shock"]);
        let model = Model {
            noises: vec![Noise::new(&shock, Law::Uniform { lo: (-3.0).into(), hi: 3.0.into() })],
            states: vec![State::new(&x, 0.0, 0.5 * &x + &shock)],
            running: &x * &x,
            discount: discount.into(),
            ..Model::stationary(Objective::Minimize)
        };
        let path = Trajectory::simulate(&model.compile().unwrap(), &NoControl, 100_000, 1, &Watch::default()).unwrap();
        let (basis, curvature) =
            (Arc::new(Terms::new(&[&x * &x, x.clone()], &[x], &[]).unwrap()), 1.0 / (1.0 - 0.25 * discount));
        for lambda in lambdas {
            let (value, average) =
                path.learn(basis.clone(), criterion, |size| learner(size, criterion, lambda)).unwrap();
            assert_close(value.coefficients[0], curvature, 0.03);
            match average {
                Some(average) => assert_close(average, 3.0 * curvature, 0.03),
                None => assert_close(value_at(&value, 0.0), 3.0 * curvature * discount / (1.0 - discount), 0.03),
            }
        }
    }
}

#[test]
fn least_squares_td_finds_the_value() {
    check(LeastSquaresTd::new, [0.0, 0.9]);
}

#[test]
fn td_lambda_finds_the_value() {
    check(TdLambda::new, [0.0, 0.7]);
}

#[test]
fn a_faulty_record_is_refused() {
    let states = array![[0.0], [f64::NAN], [1.0]];
    assert!(Trajectory::recorded(states.view(), &[1.0], 0.9).unwrap_err().message.contains("3 and 1"));
    assert!(Trajectory::recorded(states.view(), &[1.0, 1.0], 0.9).unwrap_err().message.contains("time 1"));
}
