//! Policy iteration in which TD learning evaluates each policy (Chen, Huang, Kulkarni and others, 2009).

use std::sync::Arc;

use ndarray::{Array1, Axis};
use rayon::prelude::*;
use retrograde_core_types::score::is_trouble;
use retrograde_core_types::{
    Block, Certificate, Fit, Horizon, Problem, Refinement, SolveError, Solver, Stages, ValueFunction, Watch,
};
use retrograde_expr::{Expr, Shape};
use retrograde_quantization::quadrature;
use retrograde_tabular::grid::Layout;
use retrograde_tabular::{Greedy, Memory};

use super::{Basis, Criterion, LeastSquaresTd, TdLambda, Terms, Trajectory};
use crate::fluid::{self, FluidValue};

/// The steps of each round at the first level. Each level has twice those of the one before.
const FIRST_STEPS: usize = 1 << 16;
const LAST_LEVEL: u32 = 6;
const MOST_FEATURES: usize = 60;
const MARGIN: f64 = 3.0;

/// TD policy iteration, as its settings.
///
/// The default basis starts as the fluid value and the states. Later levels add the diffusion value, and then bounded
/// polynomials of rising degree.
#[derive(Clone)]
pub struct TdPolicyIteration {
    /// A basis in place of the default one.
    pub basis: Option<Arc<dyn Basis>>,
    /// Likewise, as a list of expressions of the states, `fluid` and `diffusion`.
    pub terms: Option<String>,
    /// How slowly the eligibility vector fades, from 0 to 1.
    pub lambda: f64,
    /// Whether to learn by least squares, rather than by TD(λ).
    pub least_squares: bool,
    /// Fixes the number of improvements, and leaves out all later levels.
    pub rounds: Option<usize>,
}

impl Default for TdPolicyIteration {
    fn default() -> Self {
        Self { basis: None, terms: None, lambda: 0.5, least_squares: true, rounds: None }
    }
}

impl TdPolicyIteration {
    /// The names that [`TdPolicyIteration::set`] takes.
    pub const OPTIONS: [&str; 4] = ["basis", "lambda", "learner", "rounds"];

    /// Sets an option from its text.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), SolveError> {
        let wrong = |wanted: &str| SolveError::Settings(format!("the option `{name}` is {wanted}, not `{value}`"));
        match (name, value) {
            ("basis", _) => self.terms = Some(value.into()),
            ("lambda", _) => {
                let lambda = value.parse().ok().filter(|lambda| (0.0..=1.0).contains(lambda));
                self.lambda = lambda.ok_or_else(|| wrong("a number from 0 to 1"))?;
            }
            ("learner", "least-squares" | "td-lambda") => self.least_squares = value == "least-squares",
            ("learner", _) => return Err(wrong("least-squares or td-lambda")),
            ("rounds", _) => self.rounds = Some(value.parse().map_err(|_| wrong("a whole number"))?),
            _ => return Err(SolveError::Settings(format!("td-policy-iteration has no option `{name}`"))),
        }
        Ok(())
    }

    fn parsed_terms(&self, problem: &dyn Problem) -> Result<Option<Vec<Expr>>, SolveError> {
        let parsed = |text: &String| {
            let terms = crate::terms::parse_list(text, &[states(problem), functions().to_vec()].concat());
            terms.map_err(|message| SolveError::Settings(format!("in the option `basis`: {message}")))
        };
        self.terms.as_ref().map(parsed).transpose()
    }
}

fn states(problem: &dyn Problem) -> Vec<Expr> {
    problem.spec().states.iter().map(|state| Expr::variable(&state.name, Shape::Scalar)).collect()
}

fn functions() -> [Expr; 2] {
    ["fluid", "diffusion"].map(|name| Expr::variable(name, Shape::Scalar))
}

impl Solver for TdPolicyIteration {
    fn name(&self) -> &'static str {
        "td-policy-iteration"
    }

    fn assess(&self, problem: &Arc<dyn Problem>) -> Result<String, SolveError> {
        let terms = self.parsed_terms(problem.as_ref())?;
        let is_own = self.basis.is_some() || terms.is_some_and(|terms| !Expr::concat(&terms).depends_on(&functions()));
        if is_own && problem.spec().steps().is_none() && !problem.spec().states.is_empty() {
            return Ok("it learns a value function over the basis that was given".into());
        }
        match fluid::check(problem.as_ref()) {
            Err(SolveError::Unsuited(reason)) if problem.spec().steps().is_none() => {
                Err(SolveError::Unsuited(format!("with no fluid model it needs the option `basis`: {reason}")))
            }
            checked => checked.map(|()| "it learns a value function from the fluid model's".into()),
        }
    }

    fn start(&self, problem: Arc<dyn Problem>, seed: u64, watch: &Watch) -> Result<Box<dyn Refinement>, SolveError> {
        self.assess(&problem)?;
        // The myopic policy of the fluid model is stable where a shortsighted one may not be.
        let (policy, known) = if fluid::check(problem.as_ref()).is_ok() {
            let fluid = FluidValue::solve(&problem, None, seed, watch)?;
            let surfaces: [Arc<dyn ValueFunction>; 2] = [fluid.surface.clone(), fluid.with_diffusion(watch)?.surface];
            (fluid.myopic_policy(), functions().into_iter().zip(surfaces).collect())
        } else {
            let stages = Arc::new(Stages::new(problem.clone())?);
            let layout = Layout::new(stages.clone(), quadrature, seed, watch)?;
            (Greedy::shortsighted(fluid::lookahead(stages, &layout)?), Vec::new())
        };
        Ok(Box::new(Levels { settings: self.clone(), problem, known, policy, seed, level: 0, error: f64::INFINITY }))
    }
}

struct Levels {
    settings: TdPolicyIteration,
    problem: Arc<dyn Problem>,
    known: Vec<(Expr, Arc<dyn ValueFunction>)>,
    /// The best policy so far.
    policy: Greedy,
    seed: u64,
    level: u32,
    error: f64,
}

/// A policy, where it went, and what it seems to earn.
struct Trial {
    policy: Greedy,
    trajectory: Trajectory,
    reward: f64,
    stderr: f64,
    /// About how far it falls short of the best policy, at most.
    regret: f64,
}

struct Scaled(Arc<dyn ValueFunction>, f64);

impl ValueFunction for Scaled {
    fn value(&self, step: usize, states: &Block) -> Block {
        (self.1 * &self.0.value(step, states).view()).view().into()
    }
}

impl Levels {
    fn basis(&self, trajectory: &Trajectory) -> Result<Arc<dyn Basis>, SolveError> {
        if let Some(basis) = &self.settings.basis {
            return Ok(basis.clone());
        }
        let states = states(self.problem.as_ref());
        let terms = self.settings.parsed_terms(self.problem.as_ref())?.unwrap_or_else(|| {
            // Bounded terms refine the fit where paths go, and cannot spoil its growth where they do not.
            let bounded = |(state, visits): (&Expr, ndarray::ArrayView1<f64>)| {
                let scaled = (state - visits.mean().unwrap_or(0.0)) / (2.0 * visits.std(0.0)).max(1e-100);
                &scaled / (1.0 + &scaled * &scaled).sqrt()
            };
            let bounded: Vec<_> = states.iter().zip(trajectory.states().columns()).map(bounded).collect();
            let degree = if self.level < 2 { 0 } else { self.level as usize };
            let polynomials = crate::terms::monomials(&bounded, degree, MOST_FEATURES);
            [&functions()[..if self.level == 0 { 1 } else { 2 }], &states, &polynomials].concat()
        });
        Ok(Arc::new(Terms::new(&terms, &states, &self.known)?))
    }

    /// Runs a policy. Its reward is read from the mean of its Bellman error, which varies far less than its payoffs.
    fn try_out(&mut self, policy: Greedy, watch: &Watch) -> Result<Trial, SolveError> {
        const BATCHES: usize = 16;
        self.seed = self.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
        let (problem, spec) = (self.problem.as_ref(), self.problem.spec());
        let mut trajectory = Trajectory::simulate(problem, &policy, FIRST_STEPS << self.level, self.seed, watch)?;
        let reward = |states: &Block| spec.objective.sign() * &policy.later.value(0, states).view();
        let error = |states: &Block| {
            (&policy.lookahead.choose(states, policy.later.as_ref()).scores.view() - reward(states)).view().into()
        };
        let (states, length) = (trajectory.states(), trajectory.steps() / BATCHES);
        let batch = |batch: usize| {
            let (own, mut memory) =
                (states.slice(ndarray::s![batch * length..(batch + 1) * length, ..]), Memory::new(spec.states.len()));
            let chunks = own.axis_chunks_iter(Axis(0), 256);
            chunks.flat_map(|chunk| memory.recall(&chunk.t().into(), 1, error).row(0).to_vec()).collect::<Vec<_>>()
        };
        let errors = Array1::from((0..BATCHES).into_par_iter().flat_map_iter(batch).collect::<Vec<_>>());
        let means = Array1::from_iter(errors.exact_chunks(length).into_iter().map(|own| own.sum() / length as f64));
        let ends: f64 = trajectory.discounts().iter().map(|discount| 1.0 - discount).sum();
        let (start, lifetime) = match spec.horizon {
            Horizon::Average => (0.0, 1.0),
            _ => (reward(&spec.initial(1))[[0, 0]], trajectory.steps() as f64 / ends.max(1.0)),
        };
        let (mean, stderr) = (means.sum() / BATCHES as f64, means.std(1.0) / (BATCHES as f64).sqrt());
        // The optimum is at most the mean of the Bellman error under the best policy, and this policy earns its mean
        // under its own. They differ by the error's spread times how differently the two policies move, and that in
        // turn grows with the error's spread beside the payoffs'.
        let (own_steps, usual) = (trajectory.steps(), ndarray::aview1(trajectory.payoffs()).std(0.0));
        self.add_detours(&mut trajectory, &policy, watch)?;
        let beside = error(&trajectory.states().slice(ndarray::s![own_steps.., ..]).t().into());
        let strayed =
            Array1::from_iter(beside.row(0).iter().filter(|error| !is_trouble(**error)).map(|error| error - mean));
        // What the detours show beyond that spread counts in full: the best policy may spend all its time there.
        let (spread, aside) = (errors.std(0.0), strayed.pow2().mean().unwrap_or(0.0).sqrt());
        let regret = lifetime * (spread * (MARGIN * spread / usual).min(1.0)).max(aside - MARGIN * spread);
        Ok(Trial { policy, trajectory, reward: start + lifetime * mean, stderr: lifetime * stderr, regret })
    }

    /// A value function can be exact wherever its policy goes, and wrong one step aside, where a better policy would
    /// go. So it is also learned and checked where more and less farsighted choices lead.
    fn add_detours(&self, trajectory: &mut Trajectory, policy: &Greedy, watch: &Watch) -> Result<(), SolveError> {
        for foresight in [1.0 / 3.0, 3.0] {
            let other = Greedy { later: Arc::new(Scaled(policy.later.clone(), foresight)), ..policy.clone() };
            match trajectory.detours(self.problem.as_ref(), [&other, policy], self.seed, watch) {
                Err(SolveError::Problem(_)) => (),
                paths => paths?.into_iter().for_each(|path| trajectory.append(path)),
            }
        }
        Ok(())
    }

    fn improve(&self, trial: &Trial) -> Result<Greedy, SolveError> {
        let average = self.problem.spec().horizon == Horizon::Average;
        let (criterion, lambda) =
            (if average { Criterion::Average } else { Criterion::Discounted }, self.settings.lambda);
        let (trajectory, basis) = (&trial.trajectory, self.basis(&trial.trajectory)?);
        let (value, _) = if self.settings.least_squares {
            trajectory.learn(basis, criterion, |size| LeastSquaresTd::new(size, criterion, lambda))?
        } else {
            trajectory.learn(basis, criterion, |size| TdLambda::new(size, criterion, lambda))?
        };
        Ok(Greedy { later: Arc::new(value), ..trial.policy.clone() })
    }
}

impl Refinement for Levels {
    fn refine(&mut self, watch: &Watch) -> Result<Option<Fit>, SolveError> {
        if self.level > if self.is_fixed() { 0 } else { LAST_LEVEL } {
            return Ok(None);
        }
        let rounds = self.settings.rounds.unwrap_or(if self.level == 0 { 3 } else { 1 });
        let mut best = self.try_out(self.policy.clone(), watch)?;
        for round in 0..rounds {
            watch.working("improving the policy", round, rounds)?;
            // With an inexact basis an improvement can fail. The policy before it is then kept.
            match self.try_out(self.improve(&best)?, watch) {
                Ok(trial) if trial.reward > best.reward - 3.0 * best.stderr => best = trial,
                Ok(_) | Err(SolveError::Problem(_)) => (),
                Err(failure) => return Err(failure),
            }
        }
        (self.policy, self.level) = (best.policy.clone(), self.level + 1);
        self.error = best.regret + 2.0 * best.stderr;
        Ok(Some(Fit {
            value: self.problem.spec().objective.sign() * best.reward,
            value_function: Some(best.policy.later.clone()),
            policy: Arc::new(best.policy),
            effort: format!("{} simulated steps a round", best.trajectory.steps()),
        }))
    }

    fn certificate(&self) -> Option<Certificate> {
        Some(Certificate { error: self.error, proven: false })
    }

    fn is_fixed(&self) -> bool {
        self.settings.rounds.is_some()
    }
}
