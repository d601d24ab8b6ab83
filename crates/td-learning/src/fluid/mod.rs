//! Fluid and diffusion models of a stationary problem (Chen, Huang, Kulkarni and others, 2009).
//!
//! The fluid model moves by the mean drift, `dx/dt = E[X' - x]`, and pays the mean payoff. Its value `J` solves
//! `min_u (c + grad J . drift) = eta`, where `eta` is the best steady-state cost. By Taylor's theorem `J` nearly solves
//! the problem's own optimality equation.

mod scheme;

use std::sync::Arc;

use retrograde_core_types::{Block, Problem, Refinement, SolveError, Solver, Stages, ValueFunction, Watch};
use retrograde_numerics::Order;
use retrograde_quantization::quadrature;
use retrograde_tabular::grid::{Layout, Surface, check_size, converge, rewards_at_nodes};
use retrograde_tabular::{Bellman, Greedy, Iteration, Lookahead, Method, Table, Tabular};

use self::scheme::Scheme;

/// The grid is moved after the policy at most this many times.
const MOST_MOVES: usize = 4;

/// How much of the noise a model keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Approximation {
    /// Its mean.
    Fluid,
    /// Its mean and each state's variance, which adds the second-order term to the equation.
    Diffusion,
}

/// The solution of a problem's fluid or diffusion model.
#[derive(Clone)]
pub struct FluidValue {
    /// The value function. For average costs it is the total excess over the steady state, and zero at the start.
    pub surface: Arc<Surface>,
    /// The best steady-state payoff per step; `None` for a discounted problem.
    pub steady_state: Option<f64>,
    lookahead: Lookahead,
    layout: Layout,
    nodes: Option<usize>,
}

/// Refuses a problem that has no fluid model here.
pub(crate) fn check(problem: &dyn Problem) -> Result<(), SolveError> {
    match problem.spec().steps() {
        Some(_) => Err(SolveError::Unsuited("it is for problems with no fixed number of steps".into())),
        None => check_size(problem.spec()),
    }
}

/// The one-step lookahead of the policies in this crate.
pub(crate) fn lookahead(stages: Arc<Stages>, layout: &Layout) -> Result<Lookahead, SolveError> {
    let nodes = match stages.problem().spec().sources.as_slice() {
        [only] => {
            if only.is_discrete() {
                128
            } else {
                12
            }
        }
        _ => 4,
    };
    Lookahead::new(stages, layout.search(7, 1e-9), quadrature, nodes)
}

impl FluidValue {
    /// Solves the fluid model of `problem` on a grid of `nodes` an axis, or of a size that suits its dimension.
    pub fn solve(
        problem: &Arc<dyn Problem>,
        nodes: Option<usize>,
        seed: u64,
        watch: &Watch,
    ) -> Result<Self, SolveError> {
        check(problem.as_ref())?;
        let stages = Arc::new(Stages::new(problem.clone())?);
        let mut layout = Layout::new(stages.clone(), quadrature, seed, watch)?;
        let mut rough = Self::on(&stages, &layout, Approximation::Fluid, Some(usual_nodes(&layout) / 2), None, watch)?;
        for _ in 0..MOST_MOVES {
            if !layout.follow(&rough.myopic_policy(), watch)? {
                break;
            }
            rough = Self::on(&stages, &layout, Approximation::Fluid, rough.nodes, None, watch)?;
        }
        Self::on(&stages, &layout, Approximation::Fluid, nodes, Some(&rough), watch)
    }

    /// Solves the diffusion model on the same grid. Its difference from the fluid value is the diffusion correction.
    pub fn with_diffusion(&self, watch: &Watch) -> Result<Self, SolveError> {
        Self::on(self.lookahead.stages(), &self.layout, Approximation::Diffusion, self.nodes, Some(self), watch)
    }

    fn on(
        stages: &Arc<Stages>,
        layout: &Layout,
        approximation: Approximation,
        nodes: Option<usize>,
        guess: Option<&Self>,
        watch: &Watch,
    ) -> Result<Self, SolveError> {
        let (problem, objective) = (stages.problem(), stages.problem().spec().objective);
        let grid = layout.grid(nodes.unwrap_or(usual_nodes(layout)).max(4), 1.0, Order::Linear);
        let values = rewards_at_nodes(&grid, guess.map(|guess| guess.surface.as_ref() as _), objective, watch)?;
        let scheme = Scheme::new(problem, approximation, grid, layout.search(7, 1e-10))?;
        let mut iteration = Iteration::starting_from(scheme, Method::PolicyIteration, values);
        converge(&mut iteration, 1e-6, watch)?;
        let gain = iteration.residual()[iteration.bellman.start()];
        if !gain.is_finite() {
            return Err(SolveError::Diverged("the fluid model has no admissible way on from the initial state".into()));
        }
        Ok(Self {
            surface: Arc::new(Surface::new(iteration.bellman.grid.clone(), iteration.values(), objective)),
            steady_state: iteration.bellman.discounts().is_none().then_some(objective.sign() * gain),
            lookahead: lookahead(stages.clone(), layout)?,
            layout: layout.clone(),
            nodes,
        })
    }

    /// The policy that is greedy for this value in the problem itself, noise and all.
    pub fn myopic_policy(&self) -> Greedy {
        Greedy { lookahead: self.lookahead.clone(), later: self.surface.clone() }
    }

    /// One row: the Bellman error `min_u (c + D_u J)` at `states`. Were it constant, `J` would be exact.
    pub fn bellman_error(&self, states: &Block) -> Block {
        let sign = self.lookahead.stages().problem().spec().objective.sign();
        let best = self.lookahead.choose(states, self.surface.as_ref()).scores;
        (sign * &best.view() - self.surface.value(0, states).view()).view().into()
    }

    /// Bounds on the problem's optimal value, low then high, from the extremes of the Bellman error over all its states.
    /// They must be finitely many, and fit in `megabytes`.
    pub fn bounds(&self, megabytes: usize, watch: &Watch) -> Result<[f64; 2], SolveError> {
        let problem = self.lookahead.stages().problem();
        let table = Table::explore(problem.clone(), megabytes, watch)?;
        let values = table.read(self.surface.as_ref());
        let rewards = Iteration::starting_from(table, Method::ValueIteration, values).narrow(f64::INFINITY, watch)?;
        let [a, b] = [rewards.lo, rewards.hi].map(|reward| problem.spec().objective.sign() * reward);
        Ok([a.min(b), a.max(b)])
    }
}

fn usual_nodes(layout: &Layout) -> usize {
    [400, 64, 24, 12, 8][layout.dimensions().min(5) - 1]
}

/// Value iteration or policy iteration that starts from the fluid value.
#[derive(Clone)]
pub struct FromFluid(pub Tabular);

impl Solver for FromFluid {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn assess(&self, problem: &Arc<dyn Problem>) -> Result<String, SolveError> {
        check(problem.as_ref()).and_then(|()| self.0.assess(problem))
    }

    fn start(&self, problem: Arc<dyn Problem>, seed: u64, watch: &Watch) -> Result<Box<dyn Refinement>, SolveError> {
        let fluid = FluidValue::solve(&problem, None, seed, watch)?;
        Tabular { start: Some(fluid.surface), ..self.0.clone() }.start(problem, seed, watch)
    }
}
