//! A step cut into stages, so that each piece of work is done no more often than its inputs change.
//!
//! 1. *Prepare*, once per state: all that does not depend on the control.
//! 2. *Decide*, once per candidate control: the sure reward, the limits and the post-decision point.
//! 3. *Chance*, once per post-decision point and outcome: the next state and the noisy reward.
//!
//! Stages speak in rewards, which are payoffs with the sign that makes more better.

mod chance;
mod plan;
mod saved;
mod split;

use std::sync::Arc;

use retrograde_expr::Expr;
use serde::{Deserialize, Serialize};

pub use self::chance::{Chance, Outcome};
pub use self::saved::SavedStages;
use self::split::{frontier, rewritten, variables};
use crate::graph::{Program, is_affine};
use crate::{Block, Fault, Graph, LimitSpec, Problem};

/// One coordinate of the post-decision point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Coordinate {
    /// The present value of this state, which no control moves.
    Carried(usize),
    /// The next value of this state, which no noise moves.
    Settled(usize),
    /// Anything else that the noise acts on, such as the stock after ordering.
    Mixed,
}

/// A problem's step in stages.
pub struct Stages {
    problem: Arc<dyn Problem>,
    programs: Option<Programs>,
    post: Vec<Coordinate>,
    carried: Vec<usize>,
    ahead: Chance,
    side: Option<Chance>,
    side_rows: usize,
    /// The problem's limits, then those that keep states inside their fences.
    limits: Vec<LimitSpec>,
    /// The states that have fences, each with its usual size.
    fenced: Vec<(usize, f64)>,
    /// By step, the step's number and then the ends of each state's fence one step on; empty without fences.
    fences: Vec<Vec<f64>>,
}

struct Programs {
    prepare: Program,
    decide: Program,
    limits: Program,
}

/// Candidate controls, each tried at some state.
pub struct Candidates<'a> {
    stages: &'a Stages,
    /// The lane, in the block of states being searched, that each candidate belongs to.
    pub lanes: &'a [usize],
    /// The candidates.
    pub controls: &'a Block,
    features: &'a Block,
    /// The reward, whether the path goes on, the moved coordinates, the side's coordinates, the limits.
    rows: Block,
}

impl Stages {
    /// Cuts a problem's step where its graph allows.
    pub fn new(problem: Arc<dyn Problem>) -> Result<Self, Fault> {
        Self::build(problem, &[])
    }

    /// Leaves the step whole: the post-decision point is the state and the control. This needs no graph.
    pub fn plain(problem: Arc<dyn Problem>) -> Self {
        let spec = problem.spec();
        Self {
            programs: None,
            post: vec![Coordinate::Mixed; spec.states.len() + spec.controls.len()],
            carried: Vec::new(),
            ahead: Chance::plain(&problem),
            side: None,
            side_rows: 0,
            limits: spec.limits.clone(),
            fenced: Vec::new(),
            fences: Vec::new(),
            problem,
        }
    }

    /// Like [`Stages::new`], with limits that keep some states, each of a given size, inside fences that start open.
    pub(crate) fn build(problem: Arc<dyn Problem>, fenced: &[(usize, f64)]) -> Result<Self, Fault> {
        let (spec, Some(graph)) = (problem.spec(), problem.graph()) else { return Ok(Self::plain(problem)) };
        let plan = plan::plan(graph, spec)?;
        let (post, parts): (Vec<_>, Vec<_>) = plan.post.into_iter().unzip();
        let carried: Vec<_> = post
            .iter()
            .filter_map(|at| if let Coordinate::Carried(state) = at { Some(*state) } else { None })
            .collect();
        let (side, side_parts) = plan.side.unzip();
        let side_parts = side_parts.unwrap_or_default();

        let ends = variables("fence", if fenced.is_empty() { 0 } else { 2 * graph.states.len() });
        let (mut rows, mut limits) = (graph.limits.clone(), spec.limits.clone());
        for (row, limit) in fenced.iter().flat_map(|&(state, size)| fence_limits(graph, state, size, &ends)) {
            rows.push(row);
            limits.push(limit);
        }
        let reward = graph.alive.select(plan.reward, spec.objective.sign() * &graph.exit);
        let outputs = [&[reward, graph.alive.clone()], &parts[carried.len()..], &side_parts, &rows].concat();
        let hoisted = frontier(&outputs, &[graph.controls.as_slice(), &ends].concat(), &graph.states);
        let hoisted: Vec<_> = parts[..carried.len()]
            .iter()
            .cloned()
            .chain(hoisted.into_iter().filter(|part| !parts[..carried.len()].contains(part)))
            .collect();
        let features = variables("feature", hoisted.len());
        let outputs = rewritten(&outputs, &hoisted, &features);
        let inputs = [features.as_slice(), &graph.controls];
        let programs = Programs {
            prepare: Program::new(&[&graph.states], &hoisted)?,
            decide: Program::with_settings(&ends, &inputs, &outputs)?,
            limits: Program::with_settings(&ends, &inputs, &outputs[outputs.len() - rows.len()..])?,
        };
        let open =
            |step: usize| [vec![step as f64], [f64::NEG_INFINITY, f64::INFINITY].repeat(graph.states.len())].concat();
        let fences = (0..if fenced.is_empty() { 0 } else { spec.steps().unwrap_or(0) }).map(open).collect();
        let (programs, side_rows) = (Some(programs), side_parts.len());
        let fenced = fenced.to_vec();
        Ok(Self { programs, post, carried, ahead: plan.ahead, side, side_rows, limits, fenced, fences, problem })
    }

    /// The problem.
    pub fn problem(&self) -> &Arc<dyn Problem> {
        &self.problem
    }

    /// The coordinates of the post-decision point, carried ones first.
    pub fn post(&self) -> &[Coordinate] {
        &self.post
    }

    /// Whether the step was cut by its graph.
    pub fn is_split(&self) -> bool {
        self.programs.is_some()
    }

    /// Whether the post-decision point has no more coordinates than the state, so that what lies ahead of it is worth
    /// working out once and storing.
    pub fn is_tabulable(&self) -> bool {
        self.is_split() && self.post.len() <= self.problem.spec().states.len()
    }

    /// The states that are carried into the post-decision point.
    pub fn carried(&self) -> &[usize] {
        &self.carried
    }

    /// From the post-decision point to the next state, with the reward that depends on nothing more.
    pub fn ahead(&self) -> &Chance {
        &self.ahead
    }

    /// The rest of the noisy reward, which takes [`Candidates::side_points`].
    pub fn side(&self) -> Option<&Chance> {
        self.side.as_ref()
    }

    pub(crate) fn limit_specs(&self) -> &[LimitSpec] {
        &self.limits
    }

    /// The interval outside which a state at `step` has no admissible way to the end, as far as is known.
    pub fn fence(&self, step: usize, state: usize) -> [f64; 2] {
        let fences = step.checked_sub(1).and_then(|before| self.fences.get(before));
        fences.map_or([f64::NEG_INFINITY, f64::INFINITY], |ends| [ends[1 + 2 * state], ends[2 + 2 * state]])
    }

    pub(crate) fn set_fence(&mut self, step: usize, state: usize, ends: [f64; 2]) {
        self.fences[step - 1][1 + 2 * state..][..2].copy_from_slice(&ends);
    }

    fn run(&self, program: &Program, step: usize, features: &Block, controls: &Block) -> Block {
        let plain = [step as f64];
        let uniform = self.fences.get(step).map_or(&plain[..], Vec::as_slice);
        program.run(uniform, controls.lanes(), &[features.as_slice(), controls.as_slice()])
    }

    /// What deciding needs to know of `states`.
    pub fn prepare(&self, step: usize, states: &Block) -> Block {
        match &self.programs {
            Some(programs) => programs.prepare.run(&[step as f64], states.lanes(), &[states.as_slice()]),
            None => states.clone(),
        }
    }

    /// Tries `controls` at prepared states.
    pub fn decide<'a>(
        &'a self,
        step: usize,
        lanes: &'a [usize],
        features: &'a Block,
        controls: &'a Block,
    ) -> Candidates<'a> {
        let rows = match &self.programs {
            Some(programs) => self.run(&programs.decide, step, features, controls),
            None => {
                let head = Block::repeated(&[0.0, 1.0], controls.lanes());
                Block::stacked(&[&head, features, controls, &self.problem.limits(step, features, controls)])
            }
        };
        Candidates { stages: self, lanes, controls, features, rows }
    }

    pub(crate) fn excess(&self, step: usize, features: &Block, controls: &Block) -> Block {
        match &self.programs {
            Some(programs) => self.run(&programs.limits, step, features, controls),
            None => self.problem.limits(step, features, controls),
        }
    }
}

fn fence_limits(graph: &Graph, state: usize, size: f64, ends: &[Expr]) -> Vec<(Expr, LimitSpec)> {
    let probe = graph
        .states
        .iter()
        .chain(&graph.controls)
        .chain([&crate::Model::step()])
        .map(|variable| (variable.clone(), vec![1.0]))
        .collect::<Vec<_>>();
    let rows = graph.extremes(state, &probe).into_iter().flat_map(|extreme| {
        [&ends[2 * state] - &extreme.value, &extreme.value - &ends[2 * state + 1]]
            .map(|excess| extreme.possible.select(excess, f64::NEG_INFINITY))
    });
    let limit = |row: Expr| {
        let controls = graph.inputs(std::slice::from_ref(&row)).controls;
        let limit = LimitSpec {
            affine: is_affine(&row, &graph.controls),
            ..LimitSpec::new("a way to the end", controls, size)
        };
        (row, limit)
    };
    rows.map(limit).collect()
}

impl Candidates<'_> {
    /// The reward that needs no noise.
    pub fn reward(&self) -> &[f64] {
        self.rows.row(0)
    }

    /// Zero where the candidate ends the path, so that nothing else is paid.
    pub fn alive(&self) -> &[f64] {
        self.rows.row(1)
    }

    fn moved_end(&self) -> usize {
        2 + self.stages.post.len() - self.stages.carried.len()
    }

    /// The coordinates of the post-decision points that are not carried, a row for each, end to end.
    pub fn moved(&self) -> &[f64] {
        self.rows.row_range(2..self.moved_end())
    }

    /// The post-decision points.
    pub fn points(&self) -> Block {
        Block::stacked(&[&self.features.part(0..self.stages.carried.len()), &self.rows.part(2..self.moved_end())])
    }

    /// The points that [`Stages::side`] takes.
    pub fn side_points(&self) -> Block {
        self.rows.part(self.moved_end()..self.moved_end() + self.stages.side_rows)
    }

    pub(crate) fn excess(&self, limit: usize) -> &[f64] {
        self.rows.row(self.moved_end() + self.stages.side_rows + limit)
    }
}
