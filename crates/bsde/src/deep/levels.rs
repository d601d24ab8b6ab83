//! Ever larger runs of a neural scheme.

use std::sync::Arc;

use retrograde_core_types::{Block, BsdeFit, BsdeProblem, Purpose, Refinement, SolveError, Watch, stream};
use retrograde_neural::Engine;

use super::ansatz::{Ansatz, Slopes};
use super::backward::{Pass, Scheme};
use super::dbdp::Dbdp;
use super::equation::{Equation, Origin};
use super::features::{Features, Parts};
use super::field::NetworkField;
use super::multistep::Multistep;
use super::paths::Paths;
use super::sizes::Sizes;
use super::{Deep, Method, global};

const PILOT_PATHS: usize = 512;

/// Shorter steps may cure a run that diverges, so the levels below this one are allowed to.
const FIRST_LEVEL_THAT_MUST_HOLD: usize = 3;

/// The result of one level.
pub(super) struct Trained {
    pub field: Arc<NetworkField>,
    /// The scheme's own `Y(0)`.
    pub value: f64,
    pub effort: String,
}

pub(super) struct Levels {
    solver: Deep,
    equation: Equation,
    engine: Engine,
    seed: u64,
    /// The last states of some pilot paths.
    ends: Block,
    parts: Parts,
    with_states: bool,
    level: usize,
    guide: Option<Arc<NetworkField>>,
}

impl Levels {
    pub fn new(solver: &Deep, equation: Equation, seed: u64, watch: &Watch) -> Result<Self, SolveError> {
        let steps = if let Origin::Bsde(_) = equation.origin { equation.steps.clamp(8, 64) } else { equation.steps };
        let start = Block::repeated(&equation.initial, PILOT_PATHS);
        let ends = Paths::new(&equation, &Engine::default(), &start, steps, None, seed)?.at(steps, watch)?.to_block();
        let (parts, engine) = (Parts::new(&equation, &ends)?, Engine::new(solver.backend)?);
        let with_states = parts.are_incomplete;
        Ok(Self { solver: solver.clone(), equation, engine, seed, ends, parts, with_states, level: 0, guide: None })
    }

    pub fn is_fixed(&self) -> bool {
        self.solver.is_fixed()
    }

    pub fn next(&mut self, watch: &Watch) -> Result<Option<Trained>, SolveError> {
        while !self.is_fixed() || self.level == 0 {
            let Some(sizes) = Sizes::of(&self.solver, &self.equation, self.level) else {
                let refusal = SolveError::Settings("paths of these sizes would not fit in memory".into());
                return if self.level == 0 { Err(refusal) } else { Ok(None) };
            };
            let trained = self.train(sizes, watch);
            self.level += 1;
            match trained {
                Err(SolveError::Diverged(reason)) => {
                    if let Origin::Bsde(problem) = &self.equation.origin {
                        blame_model(problem, self.seed)?;
                    }
                    if self.guide.is_some() && self.level > FIRST_LEVEL_THAT_MUST_HOLD {
                        return Ok(None);
                    } else if self.is_fixed() || self.level > FIRST_LEVEL_THAT_MUST_HOLD {
                        return Err(SolveError::Diverged(reason));
                    }
                }
                trained => return trained.map(Some),
            }
        }
        Ok(None)
    }

    fn train(&mut self, sizes: Sizes, watch: &Watch) -> Result<Trained, SolveError> {
        let Self { equation, engine, .. } = &*self;
        // The test for missing states is linear, so in the end they are added whatever it says.
        let is_late = self.level >= 4;
        let features = Features::new(equation, &self.parts, self.with_states || is_late);
        let seen = features.len();
        let seed = self.seed.wrapping_mul(64).wrapping_add(self.level as u64 + 1);
        let (field, value, needs_states) = if self.solver.method == Method::DeepBsde {
            let (field, value) = global::train(equation, &features, &self.ends, sizes, (engine, seed), watch)?;
            (field, value, self.level >= 2)
        } else {
            let has_outputs = matches!(self.solver.method, Method::Dbdp1 | Method::Rdbdp);
            let slopes = if has_outputs { Slopes::Outputs } else { Slopes::Derivatives };
            let ansatz = &Ansatz::new(features, slopes, sizes.width);
            let mut scheme: Box<dyn Scheme> = match self.solver.method {
                Method::Multistep => Box::new(Multistep::new(equation, ansatz, sizes.paths, engine)?),
                _ => Box::new(Dbdp::new(equation, ansatz, engine)?),
            };
            let pass = Pass { equation, engine, ansatz, sizes, guide: self.guide.as_deref(), seed };
            let (field, needs_states) = pass.run(scheme.as_mut(), watch)?;
            let start = Block::repeated(&equation.initial, 1);
            let reflected = equation.reflected(&field.y(0, &start).row(0)[0].into());
            (field, equation.values(&[reflected], 0.0, &start)?.row(0)[0], needs_states)
        };
        if !value.is_finite() {
            return Err(SolveError::Diverged("training diverged: the value is not a finite number".into()));
        }
        self.with_states |= needs_states;
        let Sizes { steps, paths, iterations, width } = sizes;
        let effort = format!("{steps} steps, {paths} paths, {iterations} iterations, {seen} inputs, width {width}");
        Ok(Trained { field: self.guide.insert(Arc::new(field)).clone(), value, effort })
    }
}

/// Fails if some key of the model is not finite on plain paths, with the terminal value in place of `Y`.
fn blame_model(problem: &BsdeProblem, seed: u64) -> Result<(), SolveError> {
    let (steps, mut rng) = (problem.model().forward.steps.clamp(64, 256), stream(seed, Purpose::Pilot, 0));
    let (dt, mut states) = (problem.horizon() / steps as f64, problem.initial(PILOT_PATHS));
    for step in 0..=steps {
        let time = if step == steps { problem.horizon() } else { step as f64 * dt };
        let (increments, terminal) = (problem.increments(dt, PILOT_PATHS, &mut rng), problem.terminal(&states));
        let mut y_z = Block::stacked(&[&terminal, &increments]);
        y_z.row_mut(0).iter_mut().filter(|y| !y.is_finite()).for_each(|y| *y = 1.0);
        let next = problem.next(time, dt, &states, &increments);
        let results =
            Block::stacked(&[&if step == steps { terminal } else { problem.driver(time, &states, &y_z) }, &next]);
        let lane = results.as_slice().iter().position(|result| !result.is_finite()).map(|entry| entry % PILOT_PATHS);
        let explain = |lane| problem.explain(time, dt, &states.lane(lane), &y_z.lane(lane), &increments.lane(lane));
        if let Some(fault) = lane.and_then(explain) {
            return Err(fault.into());
        }
        states = next;
    }
    Ok(())
}

impl Refinement<BsdeFit> for Levels {
    fn refine(&mut self, watch: &Watch) -> Result<Option<BsdeFit>, SolveError> {
        Ok(self.next(watch)?.map(|Trained { field, value, effort }| BsdeFit { value, converges: false, field, effort }))
    }

    fn is_fixed(&self) -> bool {
        self.solver.is_fixed()
    }
}
