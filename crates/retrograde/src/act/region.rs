//! Where a policy was trained.

use retrograde_core_types::{Block, Ends, Purpose, Watch, ends_of, stream};

use crate::world::{Moment, Player, Walker};
use crate::{Error, Solved};

const PATHS: usize = 1024;

/// With no last step, paths are followed for this many.
const ENDLESS_STEPS: usize = 500;

/// Training sees more paths than these, and wider ones, so their box is widened by this share on each side.
const MARGIN: f64 = 0.15;

pub(crate) fn is_outside([lo, hi]: [f64; 2], value: f64) -> bool {
    let slack = 1e-6 * value.abs().max(hi - lo);
    value < lo - slack || value > hi + slack
}

/// The lanes whose first states are outside `region`.
pub(crate) fn strays(region: &[[f64; 2]], states: &Block) -> Vec<usize> {
    let strays = |&lane: &usize| region.iter().enumerate().any(|(row, &ends)| is_outside(ends, states.row(row)[lane]));
    (0..states.lanes()).filter(strays).collect()
}

impl Solved {
    /// Whether the value is known only at listed states, and not between them.
    pub(crate) fn is_listed(&self) -> bool {
        self.player().is_ok_and(|player| {
            let (spec, mut near) = (player.world.spec(), player.world.spec().initial(1));
            near.as_mut_slice().iter_mut().for_each(|state| *state += 1.234_567e-3 * state.abs().max(1.0));
            let is_known = |states: &Block| player.value(spec.clock.lead, states).row(0)[0].is_finite();
            is_known(&spec.initial(1)) && !is_known(&near)
        })
    }

    /// For each of [`Solved::state_names`], the interval in which the policy was trained for `step`. Outside it, the
    /// policy still keeps to the limits, but its decisions and values are guesses.
    pub fn region(&self, step: usize) -> Result<Ends, Error> {
        let player = self.player()?;
        let mut ends = self.own_region(player, self.own_step(step)?);
        ends.truncate(player.world.states.len());
        Ok(ends)
    }

    /// The same at a step of the problem, for all of its states.
    pub(crate) fn own_region(&self, player: &Player, step: usize) -> Ends {
        let (problem, spec) = (&player.world.problem, player.world.spec());
        let trained = step.min(spec.steps().map_or(0, |steps| steps - 1));
        let visited = || self.visited().get(trained).or(self.visited().last()).cloned();
        let mut ends = player.policy.region(trained).or_else(visited).unwrap_or_default();
        ends.resize(spec.states.len(), [f64::NEG_INFINITY, f64::INFINITY]);
        ends.iter()
            .zip(problem.state_ranges(step))
            .map(|([lo, hi], [least, most])| [lo.max(least), hi.min(most)])
            .collect()
    }

    /// The box of some paths at each step, or at all steps together if they are alike. It is empty if the policy knows better.
    pub(crate) fn visited(&self) -> &[Ends] {
        self.visited.get_or_init(|| {
            let (Ok(player), mut boxes) = (self.player(), Vec::<Ends>::new()) else { return Vec::new() };
            let (spec, is_timeless) = (player.world.spec(), self.steps().is_none());
            if player.policy.region(0).is_some() || self.file().plant().is_some() {
                return boxes;
            }
            let walker = Walker { never_stops: spec.stopping, ..Walker::new(player, &player.world, ENDLESS_STEPS) };
            let note = |moment: &Moment| match (ends_of(moment.states), boxes.first_mut()) {
                (ends, Some(all)) if is_timeless => join(all, &ends),
                (ends, _) => boxes.push(ends),
            };
            // Paths that meet trouble have shown where they went before it.
            let _ = walker.run(PATHS, &mut stream(0, Purpose::Pilot, 0), &Watch::default(), note);
            for (step, ends) in boxes.iter_mut().enumerate() {
                ends.iter_mut()
                    .for_each(|[lo, hi]| (*lo, *hi) = (*lo - MARGIN * (*hi - *lo), *hi + MARGIN * (*hi - *lo)));
                let asked = player.world.problem.training_ranges(step);
                join(ends, &asked.iter().zip(&*ends).map(|(asked, own)| asked.unwrap_or(*own)).collect::<Vec<_>>());
            }
            boxes
        })
    }
}

fn join(ends: &mut Ends, other: &[[f64; 2]]) {
    ends.iter_mut().zip(other).for_each(|(own, other)| *own = [own[0].min(other[0]), own[1].max(other[1])]);
}
