//! RDBDP for stopping problems, which are reflected BSDEs with fixed steps and no driver.

use std::sync::Arc;

use retrograde_core_types::saved::{Reader, Restored, Unreadable, require};
use retrograde_core_types::{
    Backend, Block, BsdeGraph, Distribution, Features, Field, Fit, Model, Policy, Problem, Refinement, Saved,
    SolveError, Solver, Source, ValueFunction, Watch,
};
use retrograde_expr::{Expr, Shape, Tape, substitute};

use super::equation::{Equation, Origin};
use super::field::NetworkField;
use super::levels::{Levels, Trained};
use super::{Deep, Method};

/// RDBDP on a stopping problem. Its policy stops where that pays at least the network's value of going on.
#[derive(Clone, Debug, PartialEq)]
pub struct Rdbdp(pub Deep);

impl Rdbdp {
    /// The names that [`Rdbdp::from_options`] reads. The steps are the model's.
    pub const OPTIONS: [&str; 3] = ["paths", "iterations", "width"];

    /// The solver with these options, given as text.
    pub fn from_options(options: &[(&str, &str)]) -> Result<Self, SolveError> {
        Deep::from_options(Method::Rdbdp, options).map(Self)
    }
}

impl Solver for Rdbdp {
    fn name(&self) -> &'static str {
        Method::Rdbdp.name()
    }

    fn use_backend(&mut self, backend: Backend) -> Backend {
        self.0.backend = backend;
        backend
    }

    fn assess(&self, problem: &Arc<dyn Problem>) -> Result<String, SolveError> {
        let spec = problem.spec();
        let refusal = if !spec.stopping || spec.steps().is_none() {
            "it is for stopping within a fixed number of steps"
        } else if problem.graph().is_none() {
            "it needs the problem's expressions"
        } else if spec.sources.is_empty() || spec.states.is_empty() {
            "it needs a state and a noise"
        } else if spec.sources.iter().any(|source| *source != Source::Fixed(Distribution::STANDARD_NORMAL)) {
            "it needs noises that are normal, lognormal or Brownian"
        } else {
            return Ok("a network for the value of going on at each step".into());
        };
        Err(SolveError::Unsuited(refusal.into()))
    }

    fn start(&self, problem: Arc<dyn Problem>, seed: u64, watch: &Watch) -> Result<Box<dyn Refinement>, SolveError> {
        self.assess(&problem)?;
        let equation = as_reflected(problem.as_ref())?;
        let payoffs = payoffs(&equation)?;
        let levels = Levels::new(&Deep { method: Method::Rdbdp, ..self.0.clone() }, equation, seed, watch)?;
        Ok(Box::new(Rules { levels, payoffs, sign: problem.spec().objective.sign() }))
    }
}

fn payoffs(equation: &Equation) -> Result<Arc<Tape<f64>>, SolveError> {
    let BsdeGraph { obstacle, terminal, .. } = &equation.graph;
    equation.tape(&[obstacle.clone().unwrap_or(f64::NEG_INFINITY.into()), terminal.clone()]).map(Arc::new)
}

/// Reads back the policies of RDBDP for stopping.
pub const STOPPING_READER: Reader = Reader { form: "network-stopping", restore };

fn restore(saved: &Saved, problem: &Arc<dyn Problem>) -> Result<Restored, Unreadable> {
    require(problem.spec().stopping && !problem.spec().states.is_empty(), "the stopping rule")?;
    let equation = as_reflected(problem.as_ref())?;
    let field = Arc::new(NetworkField::compile(&equation, saved.read()?)?);
    require(field.steps() == equation.steps, "the number of steps")?;
    Ok(Restored::both(StoppingRule { field, payoffs: payoffs(&equation)?, sign: problem.spec().objective.sign() }))
}

/// The problem as one of rewards, with the step for the time.
fn as_reflected(problem: &dyn Problem) -> Result<Equation, SolveError> {
    let (spec, features) = (problem.spec(), Features::new(problem)?);
    let (Some(graph), Some(steps), Some(features)) = (problem.graph(), spec.steps(), features.expressions()) else {
        return Err(SolveError::Unsuited("it needs the problem's expressions".into()));
    };
    let [time, dt, y] = ["t", "dt#", "y"].map(|name| Expr::variable(name, Shape::Scalar));
    let vector = |name, len| Expr::variable(name, Shape::Vector(len));
    let (state, increment) = (vector("state#", spec.states.len()), vector("increment#", spec.sources.len()));
    let rewritten = |exprs: &[Expr], stop: f64| {
        let entries =
            graph.states.iter().zip(state.components()).chain(graph.sources.iter().zip(increment.components()));
        let mut meanings: Vec<_> = entries.map(|(old, new)| (old.clone(), new)).collect();
        meanings.extend([(Model::step(), time.clone()), (graph.controls[0].clone(), stop.into())]);
        substitute(exprs, &meanings)
    };
    let one = |expr: Expr, stop| rewritten(&[expr], stop).remove(0);
    let reward = spec.objective.sign() * graph.alive.select(&graph.running, &graph.exit);
    let limits = graph.limits.iter().zip(&spec.limits).map(|(excess, limit)| excess.less_equal(limit.tolerance));
    let allowed = limits.fold(Expr::scalar(1.0), |all, holds| all.and(holds));
    Ok(Equation {
        running: one(reward.clone(), 0.0),
        discount: one(graph.alive.select(&graph.discount, 0.0), 0.0),
        initial: spec.initial(1).lane(0),
        horizon: steps as f64,
        steps,
        origin: Origin::Stopping(rewritten(features, 0.0)),
        graph: BsdeGraph {
            next: Expr::concat(&rewritten(&graph.next, 0.0)),
            driver: 0.0.into(),
            terminal: one(spec.objective.sign() * &graph.terminal, 0.0),
            obstacle: Some(one(allowed.select(reward, f64::NEG_INFINITY), 1.0)),
            mixing: None,
            z: vector("z#", spec.sources.len()),
            time,
            dt,
            state,
            increment,
            y,
        },
    })
}

struct Rules {
    levels: Levels,
    payoffs: Arc<Tape<f64>>,
    sign: f64,
}

impl Refinement for Rules {
    fn refine(&mut self, watch: &Watch) -> Result<Option<Fit>, SolveError> {
        Ok(self.levels.next(watch)?.map(|Trained { field, value, effort }| {
            let rule = Arc::new(StoppingRule { field, payoffs: self.payoffs.clone(), sign: self.sign });
            Fit { value: self.sign * value, policy: rule.clone(), value_function: Some(rule), effort }
        }))
    }

    fn is_fixed(&self) -> bool {
        self.levels.is_fixed()
    }
}

struct StoppingRule {
    field: Arc<NetworkField>,
    /// The reward for stopping, which is minus infinity where that is not allowed, and the reward at the horizon.
    payoffs: Arc<Tape<f64>>,
    /// Turns a reward into the model's payoff.
    sign: f64,
}

impl StoppingRule {
    /// One row, from the rewards for stopping and for going on in each lane.
    fn weigh(&self, step: usize, states: &Block, outcome: impl Fn(f64, f64) -> f64) -> Block {
        let mut payoffs = Block::scratch(2, states.lanes());
        self.payoffs.run(states.lanes(), &[step as f64], &[states.as_slice()], &mut [payoffs.as_mut_slice()]);
        let mut row = if step < self.field.steps() { self.field.y(step, states) } else { payoffs.part(1..2) };
        row.row_mut(0)
            .iter_mut()
            .zip(payoffs.row(0))
            .for_each(|(going_on, &stop)| *going_on = outcome(stop, *going_on));
        row
    }
}

impl Policy for StoppingRule {
    fn decide(&self, step: usize, states: &Block) -> Block {
        self.weigh(step, states, |stop, going_on| f64::from(stop > going_on))
    }

    fn save(&self) -> Option<Saved> {
        Saved::new(STOPPING_READER.form, &self.field.plain)
    }
}

impl ValueFunction for StoppingRule {
    fn value(&self, step: usize, states: &Block) -> Block {
        self.weigh(step, states, |stop, going_on| self.sign * stop.max(going_on))
    }
}
