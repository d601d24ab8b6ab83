//! Random problems in plain Rust, over every horizon, against trying every policy.

use std::sync::Arc;

use faer::Mat;
use faer::linalg::solvers::Solve;
use proptest::prelude::*;
use retrograde_core_types::{
    Block, ControlSpec, Family, Horizon, Objective, Problem, Source, Spec, StateSpec, Transition, Watch,
};
use retrograde_tabular::{Iteration, Table};

use crate::{METHODS, solve};

const STATES: usize = 4;
const ACTIONS: usize = 2;

/// By state and action: the reward, and the weight of each next state.
type Rows = [[(i8, [u8; STATES]); ACTIONS]; STATES];

#[derive(Clone, Debug)]
struct Dense {
    spec: Spec,
    rows: Rows,
}

impl Dense {
    fn new(rows: Rows, horizon: Horizon) -> Self {
        let spec = Spec {
            states: vec![StateSpec::new("state", 0.0)],
            controls: vec![ControlSpec::among("action", vec![0.0, 1.0])],
            sources: vec![Source::Varying(Family::Categorical(STATES))],
            ..Spec::new(Objective::Maximize, horizon)
        };
        Self { spec, rows }
    }

    /// Under absorption, half of all steps from the last state end the path, and every state can get there.
    fn discount(&self, state: usize) -> f64 {
        match self.spec.horizon {
            Horizon::Discounted => 0.95 - 0.1 * state as f64,
            Horizon::Absorption if state == STATES - 1 => 0.5,
            _ => 1.0,
        }
    }

    fn chance(&self, state: usize, action: usize, next: usize) -> f64 {
        let mut weights = self.rows[state][action].1.map(f64::from);
        if self.spec.horizon == Horizon::Absorption || weights == [0.0; STATES] {
            weights[(state + 1) % STATES] += 1.0;
        }
        weights[next] / weights.iter().sum::<f64>()
    }

    /// The value of the policy whose bits are its actions. An average is the limit of a discounted value.
    fn value(&self, policy: usize) -> f64 {
        let leak = if self.spec.horizon == Horizon::Average { 1e-9 } else { 0.0 };
        let action = |state: usize| policy >> state & 1;
        let entry =
            |from, to| f64::from(from == to) - (self.discount(from) - leak) * self.chance(from, action(from), to);
        let rewards = Mat::from_fn(STATES, 1, |state, _| f64::from(self.rows[state][action(state)].0));
        Mat::from_fn(STATES, STATES, entry).partial_piv_lu().solve(&rewards)[(0, 0)]
            * if leak > 0.0 { leak } else { 1.0 }
    }

    fn best_over(&self, steps: usize, state: usize) -> f64 {
        let later =
            |action| (0..STATES).map(move |next| self.chance(state, action, next) * self.best_over(steps - 1, next));
        let worth = |action: usize| f64::from(self.rows[state][action].0) + later(action).sum::<f64>();
        if steps == 0 { state as f64 } else { worth(0).max(worth(1)) }
    }

    fn by_lane(rows: usize, states: &Block, entry: impl Fn(usize, usize, usize) -> f64) -> Block {
        let mut block = Block::scratch(rows, states.lanes());
        for ((row, lane), out) in block.view_mut().indexed_iter_mut() {
            *out = entry(row, lane, states.row(0)[lane] as usize);
        }
        block
    }
}

impl Problem for Dense {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn transition(&self, _: usize, states: &Block, controls: &Block, draws: &Block) -> Transition {
        let payoff =
            Self::by_lane(1, states, |_, lane, state| self.rows[state][controls.row(0)[lane] as usize].0.into());
        Transition {
            next: draws.clone(),
            payoff,
            discount: Self::by_lane(1, states, |_, _, state| self.discount(state)),
        }
    }

    fn terminal(&self, states: &Block) -> Block {
        states.clone()
    }

    fn law_arguments(&self, _: usize, states: &Block, controls: &Block) -> Block {
        Self::by_lane(STATES, states, |next, lane, state| self.chance(state, controls.row(0)[lane] as usize, next))
    }
}

/// Most weights are zero, so chains are often periodic or fall into several classes.
fn rows() -> impl Strategy<Value = Rows> {
    let weights = prop::array::uniform4(prop_oneof![3 => Just(0u8), 1 => 1..4u8]);
    prop::array::uniform4(prop::array::uniform2((-9..10i8, weights)))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: prop::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_value_is_that_of_the_best_policy(rows in rows()) {
        for horizon in [Horizon::Discounted, Horizon::Average, Horizon::Absorption] {
            let problem = Dense::new(rows, horizon);
            let truth = (0..1 << STATES).map(|policy| problem.value(policy)).fold(f64::MIN, f64::max);
            for method in METHODS {
                let fit = solve(problem.clone(), method, 100).unwrap();
                prop_assert!((fit.value - truth).abs() < 2e-5, "{horizon:?} {method:?}: {} is not {truth}", fit.value);
                let action = |state: usize| fit.policy.decide(0, &Block::repeated(&[state as f64], 1)).row(0)[0] as usize;
                let earned = problem.value((0..STATES).map(|state| action(state) << state).sum());
                prop_assert!((earned - truth).abs() < 2e-5, "{horizon:?} {method:?}: earns {earned}, not {truth}");
            }
        }
    }

    #[test]
    fn every_proven_bracket_holds_the_value(rows in rows()) {
        for (horizon, method) in [Horizon::Discounted, Horizon::Average].into_iter().flat_map(|own| METHODS.map(|method| (own, method))) {
            let (problem, watch) = (Dense::new(rows, horizon), Watch::default());
            let truth = (0..1 << STATES).map(|policy| problem.value(policy)).fold(f64::MIN, f64::max);
            let mut iteration = Iteration::new(Table::explore(Arc::new(problem), 10, &watch).unwrap(), method);
            for _ in 0..5 {
                let bracket = iteration.step(&watch).unwrap();
                prop_assert!(bracket.lo - 1e-5 <= truth && truth <= bracket.hi + 1e-5, "{bracket:?} misses {truth}");
            }
        }
    }

    #[test]
    fn a_fixed_number_of_steps_matches_recursion(rows in rows()) {
        let problem = Dense::new(rows, Horizon::Steps(3));
        let truth = problem.best_over(3, 0);
        prop_assert!((solve(problem, METHODS[0], 9).unwrap().value - truth).abs() < 1e-12);
    }
}
