//! Which features a payoff and its dynamics give.

use retrograde_core_types::{Block, Features, Law, Model, Noise, Objective, State, Stopping};
use retrograde_expr::{Expr, Shape, parse};

/// An option on `size` stocks; `next` and `payoff` may use `price` and `shock`.
fn features(size: usize, next: &str, payoff: &str, correlation: f64) -> Features {
    let [price, shock] = ["price", "shock"].map(|name| Expr::variable(name, Shape::Vector(size)));
    let read = |text| parse(text, &mut vec![price.clone(), shock.clone()]).unwrap();
    let model = Model {
        noises: vec![Noise { correlation: Some(correlation.into()), ..Noise::new(&shock, Law::Brownian) }],
        states: vec![State::new(&price, 1.0, read(next))],
        stopping: Some(Stopping { payoff: read(payoff), allowed: 1.0.into() }),
        ..Model::new(Objective::Maximize, 4)
    };
    Features::new(&model.compile().unwrap()).unwrap()
}

fn at(features: &Features, state: &[f64]) -> Vec<f64> {
    features.at(0, &Block::repeated(state, 1)).lane(0)
}

const ALIKE: &str = "price*exp(0.2*shock)";
const UNLIKE: &str = "price*exp([0.2, 0.2, 0.3]*shock)";

#[test]
fn a_product_of_lognormal_prices_is_all_that_matters() {
    for next in [ALIKE, UNLIKE] {
        let found = features(3, next, "max(1 - prod(price), 0)", 0.3);
        assert!(found.are_sufficient());
        assert_eq!(at(&found, &[2.0, 3.0, 5.0]), [30.0]);
    }
    assert_eq!(features(100, ALIKE, "max(1 - prod(price), 0)", 0.0).count(), 1);
}

#[test]
fn a_part_that_needs_the_states_to_move_is_not_sufficient() {
    assert!(features(3, "price + shock", "cos(sum(price))", 0.0).are_sufficient());
    for next in [ALIKE, "price + if(price > 9, 2, 1)*shock"] {
        assert!(!features(3, next, "cos(sum(price))", 0.0).are_sufficient());
    }
}

#[test]
fn states_that_are_alike_are_sorted_even_when_correlated() {
    let basket = features(3, ALIKE, "max(mean(price) - 1, 0)", 0.5);
    assert_eq!(at(&basket, &[1.0, 4.0, 4.0]), [9.0, 2f64.sqrt(), 4.0, 4.0, 1.0]);
    assert_eq!(at(&features(3, ALIKE, "max(1 - min(price), 0)", 0.5), &[5.0, 2.0, 3.0]), [2.0, 1.0, 3.0]);
}

#[test]
fn states_that_differ_keep_their_places() {
    let state = [2.0, 7.0, 3.0];
    assert_eq!(at(&features(3, UNLIKE, "max(price)", 0.0), &state), [7.0, 4.0, 5.0, 2.0, 7.0, 3.0]);
    assert_eq!(at(&features(3, ALIKE, "dot([1, 1, 2], price)", 0.0), &state), [15.0, 2.0, 7.0, 3.0]);
    assert_eq!(at(&features(3, "price + [0, 0, 1] + shock", "max(price)", 0.0), &state).len(), 6);
}

#[test]
fn a_crowd_is_summed_up_in_a_few_features() {
    assert!(features(100, ALIKE, "max(price)", 0.0).count() < 16);
}
