//! Where a policy goes.

use retrograde_core_types::rollout::advance;
use retrograde_core_types::{Fault, Laws, Policy, Problem, Purpose, SolveError, Watch, stream};

use crate::Memory;

const PATHS: usize = 48;

/// A path is left once all that follows counts for less than this.
const FAINT: f64 = 1e-3;

/// The values that one coordinate took, with their discounts as weights.
#[derive(Clone, Debug, Default)]
pub(super) struct Visits(Vec<(f64, f64)>);

impl Visits {
    /// The value below which `share` of the weight lies.
    pub fn quantile(&self, share: f64) -> f64 {
        let mut left = share * self.0.iter().map(|visit| visit.1).sum::<f64>();
        let reached = |visit: &&(f64, f64)| {
            left -= visit.1;
            left <= 0.0
        };
        self.0.iter().find(reached).or(self.0.last()).map_or(0.0, |visit| visit.0)
    }

    pub fn ends(&self) -> [f64; 2] {
        [self.0[0].0, self.0[self.0.len() - 1].0]
    }

    pub fn are_whole(&self) -> bool {
        self.0.iter().all(|visit| visit.0 == visit.0.round())
    }
}

pub(super) struct Survey {
    pub states: Vec<Visits>,
    /// The greatest size of each control.
    pub controls: Vec<f64>,
    /// The first trouble that a path met.
    pub fault: Option<Fault>,
}

impl Survey {
    /// A path counts up to its last state without trouble.
    pub fn of(
        problem: &dyn Problem,
        policy: &dyn Policy,
        steps: usize,
        seed: u64,
        watch: &Watch,
    ) -> Result<Self, SolveError> {
        let (spec, mut rng) = (problem.spec(), stream(seed, Purpose::Pilot, 0));
        let start = spec.states.iter().map(|state| Visits(vec![(state.initial, 1.0)]));
        let mut survey = Self { states: start.collect(), controls: vec![0.0; spec.controls.len()], fault: None };
        let paths = if spec.sources.is_empty() { 1 } else { PATHS };
        let (mut states, mut weights) = (spec.initial(paths), vec![1.0; paths]);
        let mut memory = Memory::new(spec.states.len());
        for _ in 0..steps {
            watch.check()?;
            let controls = memory.recall(&states, spec.controls.len(), |states| policy.decide(0, states));
            let laws = Laws::resolve(&spec.sources, &problem.law_arguments(0, &states, &controls));
            let draws = Laws::draw(&laws, weights.len(), &mut rng);
            let step = advance(problem, 0, &states, &controls, &draws);
            for &(lane, trouble) in &step.troubles {
                weights[lane] = 0.0;
                let fault = || trouble.fault(problem, 0, &states.lane(lane), &controls.lane(lane), &draws.lane(lane));
                survey.fault.get_or_insert_with(fault);
            }
            for (lane, weight) in weights.iter_mut().enumerate().filter(|(_, weight)| **weight > 0.0) {
                survey
                    .states
                    .iter_mut()
                    .enumerate()
                    .for_each(|(row, own)| own.0.push((states.row(row)[lane], *weight)));
                for (row, size) in survey.controls.iter_mut().enumerate() {
                    *size = size.max(controls.row(row)[lane].abs());
                }
                *weight *= step.transition.discount.row(0)[lane];
            }
            let going: Vec<_> = (0..weights.len()).filter(|&lane| weights[lane] > FAINT).collect();
            if going.is_empty() {
                break;
            }
            (states, weights) =
                (step.transition.next.gather(&going), going.iter().map(|&lane| weights[lane]).collect());
        }
        survey.states.iter_mut().for_each(|visits| visits.0.sort_by(|a, b| a.0.total_cmp(&b.0)));
        Ok(survey)
    }
}
