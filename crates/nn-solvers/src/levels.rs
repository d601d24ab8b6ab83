//! Refinement: each level explores around the last one's policy, and trains larger networks there for longer.

use std::sync::Arc;

use retrograde_core_types::pilot::{Pilot, control_scale};
use retrograde_core_types::{Fit, Problem, Purpose, Refinement, SolveError, Stages, Stream, Watch, ends_of, stream};
use retrograde_neural::{Engine, Samples};

use crate::backward::Pass;
use crate::compiler::Dials;
use crate::effort::Effort;
use crate::kit::{Kit, Plan, Stage};
use crate::learning::Lattice;
use crate::model::Dynamics;
use crate::paths::{Paths, Payoffs};
use crate::policy::Trained;
use crate::region::{Explorer, side_by_side, straying};
use crate::{Form, Neural};

/// The paths of the first look at a problem.
const FIRST_LANES: usize = 256;
/// How much exploring moves may change a path's payoff, as a share of its usual size: from an idle policy, and then
/// from a trained one.
const DISTURBANCES: [f64; 2] = [4.0, 0.6];
/// Exploring moves in unbounded amounts are tried from this many times their scale down, as that is only a guess.
const BOLDEST: f64 = 8.0;
/// Shakes weaken by this factor at each level: a wide region steadies a poor policy, but costs a good one precision.
const FADING: f64 = 0.6;
/// A level that diverges is passed over, this many times at most.
const RETRIES: usize = 2;

/// A policy and the means to follow it.
struct Guide {
    kit: Kit,
    paths: Paths,
    stages: Vec<Stage>,
    /// How to explore around it, once that is known.
    exploring: Option<Dials>,
    /// What it earns; `None` if it is idle.
    marked: Option<(Payoffs, Fit)>,
}

impl Guide {
    /// The settings for exploring around the policy. An idle one picks all its options at random.
    fn exploring(&mut self, stream: &Stream) -> Dials {
        let (share, caprice) = if self.marked.is_none() { (DISTURBANCES[0], 1e6) } else { (DISTURBANCES[1], 1.0) };
        let most = if self.kit.dynamics.spec().controls_are_bounded() { 1.0 } else { BOLDEST };
        *self
            .exploring
            .get_or_insert_with(|| Dials { caprice, ..self.paths.calibrate(&self.stages, most, share, stream) })
    }
}

pub(crate) struct Levels {
    plan: Plan,
    /// The latest policy that is not clearly worse than one before it.
    guide: Guide,
    seed: u64,
    /// The next level, counting those that diverged.
    level: usize,
    /// What the policy of each level earns.
    levels: Vec<Payoffs>,
}

impl Levels {
    pub fn new(settings: &Neural, problem: &Arc<dyn Problem>, seed: u64, watch: &Watch) -> Result<Self, SolveError> {
        let (engine, dynamics) = (Engine::new(settings.backend)?, Arc::new(Dynamics::new(problem, seed, watch)?));
        let (scales, idle) = starting_points(&dynamics, seed);
        let forms = [Form::default(), Form::default()];
        let mut plan = Plan { engine, dynamics, settings: settings.clone(), forms, lattices: Vec::new(), scales, idle };

        let stream = &mut stream(seed, Purpose::Pilot, u64::MAX - 2);
        let kit = plan.kit(Effort::new(&plan, 0).expect("there is a first level"), 0.0.into());
        let stages = vec![kit.blank(stream); kit.dynamics.steps + 1];
        let mut guide = Guide { paths: Paths::new(&kit)?, kit, stages, exploring: None, marked: None };
        let dials = guide.exploring(stream);
        let states = guide.paths.wander(&guide.stages, dials, FIRST_LANES, None, stream).0;
        let [policy, value] =
            Form::automatic(&plan.dynamics, &states.iter().map(Samples::to_block).collect::<Vec<_>>())?;
        plan.forms = [settings.policy_form.clone().unwrap_or(policy), settings.value_form.clone().unwrap_or(value)];
        if plan.dynamics.choices.scores > 0 {
            plan.lattices = Lattice::find(&plan.dynamics, &side_by_side(&states));
        }
        Ok(Self { plan, guide, seed, level: 0, levels: Vec::new() })
    }

    /// Trains and marks one level, and returns the guide's fit.
    fn fit(&mut self, effort: Effort, watch: &Watch) -> Result<Fit, SolveError> {
        let mut training = stream(self.seed, Purpose::Training, 1 + effort.level as u64);
        let dials = self.guide.exploring(&training);
        let Guide { kit, paths, stages, .. } = &self.guide;
        // Strong shakes are the likeliest reason for a level to have diverged.
        let strength = FADING.powi(effort.level as i32) * 0.25_f64.powi((effort.level - self.levels.len()) as i32);
        let states = Explorer { kit, paths, stages, dials }.states(effort.lanes, strength, &mut training)?;
        let regions = states.iter().map(|states| ends_of(&states.to_block())).collect();
        let kit = self.plan.kit(effort, straying(&self.plan.dynamics, &states));
        let (paths, (mut method, rule)) = (Paths::new(&kit)?, self.plan.settings.method.prepare(&kit, self.seed)?);
        let stages = Pass::new((&kit, &paths), &rule, dials, states, training, watch)?.run(method.as_mut())?;

        let common = &mut stream(self.seed, Purpose::Training, 0);
        let payoffs = paths.payoffs(&stages, dials, kit.effort.valued_paths, common, watch)?;
        let (mean, stderr) = payoffs.mean();
        if !(mean.is_finite() && stderr < dials.unit) {
            return Err(SolveError::Diverged(
                "training diverged: the policy's payoffs are out of all proportion".into(),
            ));
        }
        self.levels.push(payoffs.clone());
        if let Some((best, fit)) = &self.guide.marked
            && let (loss, noise) = best.gain_on(&payoffs)
            && loss > 3.0 * noise
        {
            return Ok(fit.clone());
        }
        let trained = Arc::new(Trained::new(&kit, &stages, regions)?);
        let (value, effort) = (kit.dynamics.spec().objective.sign() * mean, kit.effort.describe());
        let fit = Fit { value, policy: trained.clone(), value_function: Some(trained), effort };
        self.guide = Guide { kit, paths, stages, exploring: None, marked: Some((payoffs, fit.clone())) };
        Ok(fit)
    }
}

impl Refinement for Levels {
    fn refine(&mut self, watch: &Watch) -> Result<Option<Fit>, SolveError> {
        let mut failure = None;
        while let Some(effort) =
            Effort::new(&self.plan, self.level).filter(|_| self.level - self.levels.len() <= RETRIES)
        {
            self.level += 1;
            match self.fit(effort, watch) {
                Err(diverged @ SolveError::Diverged(_)) => failure = Some(diverged),
                fit => return fit.map(Some),
            }
        }
        let Some(failure) = failure.filter(|_| self.levels.is_empty()) else { return Ok(None) };
        // The usual cause is a model that is not defined somewhere, and pilot paths can say where.
        Pilot::explore(Stages::plain(self.plan.dynamics.problem.clone()), self.seed, watch)?;
        Err(failure)
    }

    /// Doubling the effort is taken to leave at most 75% of the shortfall, so what is left is at most 3 times the
    /// last gain. Two levels can agree by luck, so a share of the gain before is the least that is claimed.
    fn shortfall(&self) -> Option<f64> {
        let [.., first, second, last] = &self.levels[..] else { return Some(f64::INFINITY) };
        if let Some((best, _)) = self.guide.marked.as_ref().filter(|(best, _)| best != last) {
            // How badly a level failed says nothing of the policy that was kept. Its nearest rival does.
            let leads = self.levels.iter().filter(|level| *level != best).map(|level| best.gain_on(level));
            return leads.map(|(lead, noise)| 1.5 * lead.abs() + noise).reduce(f64::min);
        }
        let ((before, _), (gain, noise)) = (second.gain_on(first), last.gain_on(second));
        Some((3.0 * gain.abs()).max(0.5 * before.abs()) + noise)
    }

    fn is_fixed(&self) -> bool {
        self.plan.settings.is_fixed()
    }
}

/// The usual size of each amount, and its value before training: the nearest to zero that is well inside its range.
fn starting_points(dynamics: &Dynamics, seed: u64) -> (Vec<f64>, Vec<f64>) {
    // Probing a control takes many paths, so the components of a long vector go by its first.
    const MOST_PROBED: usize = 12;
    let controls = &dynamics.spec().controls;
    let mut scales: Vec<f64> = Vec::new();
    for (index, control) in controls.iter().enumerate() {
        let vector = |index: usize| controls[index].name.split('[').next();
        let is_like_last = controls.len() > MOST_PROBED && index > 0 && vector(index) == vector(index - 1);
        let is_like_last = is_like_last && control.range == controls[index - 1].range;
        scales.push(if is_like_last {
            scales[index - 1]
        } else {
            control_scale(dynamics.problem.as_ref(), index, seed)
        });
    }
    let start = |&control: &usize| {
        let ([lo, hi], scale) = (controls[control].range.expect("an amount has a range"), scales[control]);
        let inside = |lo: f64, hi: f64, scale: f64| 0.0_f64.max(lo + 0.1 * scale).min(hi - 0.1 * scale);
        match dynamics.rule.as_share[control] {
            true => (1.0, Some(-lo / (hi - lo)).filter(|share| share.is_finite()).unwrap_or(0.5).clamp(0.1, 0.9)),
            false => (scale, inside(lo, hi, scale)),
        }
    };
    dynamics.choices.amounts.iter().map(start).unzip()
}
