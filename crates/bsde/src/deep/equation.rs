//! What the neural schemes solve: a BSDE, or a stopping problem written as one.

use std::sync::Arc;

use retrograde_core_types::{Block, BsdeGraph, BsdeProblem, Fault, SolveError, Stream};
use retrograde_expr::{Expr, Shape, Tape, substitute};

use crate::forward::scattered_start;

/// Training paths start as if they had already run for about this share of the horizon.
const BLUR: f64 = 1.0 / 12.0;

pub(super) struct Equation {
    pub graph: BsdeGraph,
    /// What a step pays besides the driver. It may use the increment.
    pub running: Expr,
    /// A step's factor on what comes later, besides the driver.
    pub discount: Expr,
    pub initial: Vec<f64>,
    pub horizon: f64,
    /// The model's own number of steps.
    pub steps: usize,
    pub origin: Origin,
}

pub(super) enum Origin {
    Bsde(Arc<BsdeProblem>),
    /// Its step count is fixed, and it comes with features.
    Stopping(Vec<Expr>),
}

impl Equation {
    pub fn of_bsde(problem: Arc<BsdeProblem>) -> Self {
        Self {
            graph: problem.graph().clone(),
            running: 0.0.into(),
            discount: 1.0.into(),
            initial: problem.initial(1).lane(0),
            horizon: problem.horizon(),
            steps: problem.model().forward.steps,
            origin: Origin::Bsde(problem),
        }
    }

    /// Where training paths start.
    pub fn start(&self, lanes: usize, rng: &mut Stream) -> Block {
        match &self.origin {
            Origin::Bsde(problem) => scattered_start(problem, BLUR, lanes, rng),
            Origin::Stopping(_) => Block::repeated(&self.initial, lanes),
        }
    }

    /// Functions of the time and the state, worked out on the host.
    pub fn values(&self, exprs: &[Expr], time: f64, states: &Block) -> Result<Block, SolveError> {
        let tape = self.tape(exprs)?;
        let mut out = Block::scratch(tape.output_rows(), states.lanes());
        tape.run(states.lanes(), &[time], &[states.as_slice()], &mut [out.as_mut_slice()]);
        Ok(out)
    }

    /// Compiles functions of the time and the state for the host.
    pub fn tape(&self, exprs: &[Expr]) -> Result<Tape<f64>, SolveError> {
        let [time, state] = [&self.graph.time, &self.graph.state].map(std::slice::from_ref);
        Ok(Tape::compile(time, state, exprs).map_err(|error| Fault::new(error.to_string()))?)
    }

    /// The variables for the time and the length of a step, which every graph takes as its settings.
    pub fn clock(&self) -> Vec<Expr> {
        vec![self.graph.time.clone(), self.graph.dt.clone()]
    }

    /// A variable for one step's independent standard normals.
    pub fn noise(&self, name: &str) -> Expr {
        Expr::variable(&format!("noise#{name}"), self.graph.increment.shape())
    }

    /// The increment that independent standard normals make.
    pub fn increment(&self, noise: &Expr) -> Expr {
        self.graph.dt.sqrt() * self.graph.mixing.as_ref().map_or(noise.clone(), |mixing| mixing.matvec(noise))
    }

    /// `expr`, a function of the step's increment, at another one.
    pub fn driven_by(&self, expr: &Expr, increment: &Expr) -> Expr {
        replaced(expr, &[(&self.graph.increment, increment)])
    }

    /// `expr`, a function of the time and the state, one step later at `next`.
    pub fn later(&self, expr: &Expr, next: &Expr) -> Expr {
        let graph = &self.graph;
        replaced(expr, &[(&graph.time, &(&graph.time + &graph.dt)), (&graph.state, next)])
    }

    /// `expr`, a function of `Y` and `Z`, at these.
    pub fn given(&self, expr: &Expr, y: &Expr, z: &Expr) -> Expr {
        replaced(expr, &[(&self.graph.y, y), (&self.graph.z, z)])
    }

    /// `y`, or the obstacle if that is above it.
    pub fn reflected(&self, y: &Expr) -> Expr {
        self.graph.obstacle.as_ref().map_or(y.clone(), |obstacle| y.max(obstacle))
    }

    /// The `Z` of a function whose gradient in the state is `slope`: how it moves with the increment.
    pub fn z_of(&self, slope: &Expr) -> Expr {
        let (graph, weights) = (&self.graph, Expr::variable("slope#", Shape::Vector(self.initial.len())));
        let zero = Expr::scalar(0.0);
        let z = derivative(&weights.dot(&graph.next), &graph.increment);
        replaced(&replaced(&z, &[(&graph.increment, &zero), (&graph.dt, &zero)]), &[(&weights, slope)])
    }
}

pub(super) fn replaced(expr: &Expr, replacements: &[(&Expr, &Expr)]) -> Expr {
    let replacements: Vec<_> = replacements.iter().map(|&(old, new)| (old.clone(), new.clone())).collect();
    substitute(std::slice::from_ref(expr), &replacements).remove(0)
}

pub(super) fn derivative(expr: &Expr, variable: &Expr) -> Expr {
    expr.gradient(std::slice::from_ref(variable)).remove(0)
}
