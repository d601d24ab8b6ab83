//! Every listed method passes the conformance kit, and the kit catches one that is wrong.

use std::sync::Arc;

use retrograde::core_types::{Fit, Refinement, Solver, Watch};
use retrograde::evaluation::conformance::Kit;
use retrograde::quantization::Qknn;
use retrograde::td_learning::TdPolicyIteration;
use retrograde::{Problem, Settings, Silent, SolveError, solve_with, solvers};
use retrograde_solver_template::SolverTemplate;

use crate::common::{assert_solved, problem};

#[test]
fn each_method_solves_the_random_models_that_it_takes() {
    let mut breaches = Vec::new();
    for (seed, solver) in (0..).zip(solvers(&Settings::default()).unwrap()) {
        let verdict = Kit { seed, tolerance: 0.02, ..Kit::default() }.check(solver.as_ref());
        breaches.extend(verdict.breaches.iter().map(|breach| format!("{}: {breach}", solver.name())));
    }
    assert!(breaches.is_empty(), "{}", breaches.join("\n"));
}

/// For some of these, a policy that renews too early never sees the wear at which its value function is wrong.
#[test]
fn td_is_not_blind_beside_its_own_paths() {
    for seed in 12..20 {
        let breaches = Kit { seed, tolerance: 0.03, ..Kit::default() }.check(&TdPolicyIteration::default()).breaches;
        assert!(breaches.is_empty(), "{breaches:?}");
    }
}

/// Qknn, but for another problem.
struct Mistaken(Arc<dyn Problem>);

impl Solver for Mistaken {
    fn name(&self) -> &'static str {
        "mistaken"
    }

    fn assess(&self, problem: &Arc<dyn Problem>) -> Result<String, SolveError> {
        let is_regulator = matches!(&problem.spec().controls[..], [only] if only.range.is_some());
        is_regulator.then(String::new).ok_or_else(|| SolveError::Unsuited("it takes one real control".into()))
    }

    fn start(&self, _: Arc<dyn Problem>, seed: u64, watch: &Watch) -> Result<Box<dyn Refinement<Fit>>, SolveError> {
        Qknn::default().start(self.0.clone(), seed, watch)
    }
}

#[test]
fn a_wrong_solver_fails() {
    let other = "
        kind = 'control'
        objective = 'minimize'
        steps = 3
        state.x = { initial = 1, next = 'x + push' }
        control.push = {}
        payoff = { running = 'push^2', terminal = '(x - 5)^2' }
    ";
    let verdict = Kit::default().check(&Mistaken(problem(other)));
    assert!(verdict.taken == ["regulator"] && verdict.breaches.len() == 1, "{verdict:?}");
}

#[test]
fn a_solver_from_another_crate_runs_through_the_facade() {
    // The better of a toss now and one more: (1 + 1/2) / 2.
    let tosses = "
        kind = 'stopping'
        steps = 2
        noise.toss.law = 'bernoulli(0.5)'
        state.offer = { initial = 0, next = 'toss' }
        payoff.stop = 'offer'
    ";
    let solution = solve_with(problem(tosses), &SolverTemplate::default(), &Settings::default(), &Silent).unwrap();
    assert_eq!(solution.method, "solver-template");
    assert_solved(&solution.answer, 0.75);
}
