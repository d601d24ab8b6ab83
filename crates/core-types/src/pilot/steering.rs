//! Random admissible controls that reach as far as controls can.

use rand::RngExt;

use crate::{Block, Search, Stages, Stream, score};

/// A particle's habit. Independent draws alone would average out, and never fill or empty a store.
#[derive(Clone, Copy, Debug)]
pub(super) enum Habit {
    /// Holds each control at an end: the high one where the control's bit is set.
    Corner(u64),
    /// Holds this place in every range.
    Steady(f64),
    /// Draws afresh at each step.
    Restless,
}

impl Habit {
    pub fn draw(rng: &mut Stream) -> Self {
        match rng.random_range(0..8) {
            0 => Self::Corner(0),
            1 => Self::Corner(u64::MAX),
            2 => Self::Corner(rng.random()),
            3 | 4 => Self::Steady(rng.random()),
            _ => Self::Restless,
        }
    }

    /// A place in a control's domain, from 0 to 1.
    fn place(self, control: usize, rng: &mut Stream) -> f64 {
        match self {
            Self::Corner(bits) => (bits >> (control % 64) & 1) as f64,
            Self::Steady(place) => place,
            Self::Restless => rng.random_range(-0.1..1.1f64).clamp(0.0, 1.0),
        }
    }
}

pub(super) struct Steered {
    pub controls: Block,
    /// Whether a lane's control is on the edge of what is allowed, where rounding may tip a square root over.
    pub on_edge: Vec<bool>,
}

/// Draws a wish for each lane, and takes the admissible control nearest to it.
pub(super) fn steer(
    stages: &Stages,
    search: &Search,
    step: usize,
    states: &Block,
    habits: &[Habit],
    rng: &mut Stream,
) -> Steered {
    let (spec, lanes) = (stages.problem().spec(), states.lanes());
    let (mut controls, mut on_edge) = (Block::filled(spec.controls.len(), lanes, 0.0), vec![false; lanes]);
    if spec.stopping {
        return Steered { controls, on_edge };
    }
    let (domain, mut astray) = (stages.problem().control_domain(step, states), vec![false; lanes]);
    for (index, control) in spec.controls.iter().enumerate() {
        let (first, count, scale) = (spec.domain_row(index), control.values.len(), search.scales[index]);
        for (lane, wish) in controls.row_mut(index).iter_mut().enumerate() {
            let place = habits[lane].place(index, rng);
            let listed = |place: f64| domain.row(first + 2 + ((place * count as f64) as usize).min(count - 1))[lane];
            let extreme = |start: f64| {
                (0..count)
                    .map(|value| domain.row(first + 2 + value)[lane])
                    .fold(start, if place == 0.0 { f64::min } else { f64::max })
            };
            let (at_end, lo, hi) = (place == 0.0 || place == 1.0, domain.row(first)[lane], domain.row(first + 1)[lane]);
            if control.range.is_none() || (count > 0 && !at_end && rng.random_bool(0.3)) {
                *wish = if at_end {
                    extreme(f64::NAN)
                } else {
                    listed(if control.range.is_none() { place } else { rng.random() })
                };
                continue;
            }
            let centre = 0f64.max(lo).min(hi);
            let (start, end) =
                (if lo.is_finite() { lo } else { centre - scale }, if hi.is_finite() { hi } else { centre + scale });
            // Some wishes keep close to zero, in case the range is far wider than what is ever used.
            let shrink = if !at_end && rng.random_bool(0.3) { rng.random::<f64>().powi(4) } else { 1.0 };
            let value = if at_end {
                extreme(if place == 0.0 { start } else { end })
            } else {
                centre + shrink * (start + place * (end - start) - centre)
            };
            *wish = if control.integer { value.round() } else { value };
            astray[lane] |= !(lo..=hi).contains(wish) && (control.integer || count == 0 || !at_end);
            on_edge[lane] |= at_end && !control.integer;
        }
    }
    let excess = stages.excess(step, &stages.prepare(step, states), &controls);
    for (row, limit) in stages.limit_specs().iter().enumerate() {
        astray
            .iter_mut()
            .zip(excess.row(row))
            .for_each(|(astray, excess)| *astray |= excess.is_nan() || *excess > limit.tolerance);
    }
    let astray: Vec<_> = (0..lanes).filter(|&lane| astray[lane]).collect();
    if !astray.is_empty() {
        let wishes = controls.gather(&astray);
        let nearest = search.best(stages, step, &states.gather(&astray), &|candidates, out| {
            out.fill(0.0);
            for (control, scale) in search.scales.iter().enumerate() {
                for ((out, value), &lane) in out.iter_mut().zip(candidates.controls.row(control)).zip(candidates.lanes)
                {
                    *out -= ((value - wishes.row(control)[lane]) / scale).powi(2).min(score::WALL / 1e10);
                }
            }
        });
        let continuous = spec.controls.iter().any(|control| control.range.is_some() && !control.integer);
        for (index, &lane) in astray.iter().enumerate() {
            controls.copy_lane(lane, &nearest.controls, index);
            on_edge[lane] = continuous;
        }
    }
    Steered { controls, on_edge }
}
