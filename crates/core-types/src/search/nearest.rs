//! The admissible control that is nearest to a wish.

use std::sync::Arc;

use super::{Search, score};
use crate::rollout::inadmissible;
use crate::{Block, Problem, Stages};

impl Search {
    /// Replaces each control that is not admissible by the nearest one that is, if there is any, and gives those lanes.
    /// Distances count in `scales`.
    pub fn repair(
        problem: &Arc<dyn Problem>,
        scales: &[f64],
        step: usize,
        states: &Block,
        controls: &mut Block,
    ) -> Vec<usize> {
        let mut lanes: Vec<usize> =
            inadmissible(problem.as_ref(), step, states, controls).iter().map(|miss| miss.0).collect();
        lanes.sort_unstable();
        lanes.dedup();
        if lanes.is_empty() {
            return lanes;
        }
        let (search, wishes) = (Self { scales: scales.to_vec(), scan: 5, precision: 1e-3 }, controls.gather(&lanes));
        let nearest = search.best(&Stages::plain(problem.clone()), step, &states.gather(&lanes), &|tried, scores| {
            for (index, (score, &lane)) in scores.iter_mut().zip(tried.lanes).enumerate() {
                let gap = |(control, scale): (usize, &f64)| {
                    (tried.controls.row(control)[index] - wishes.row(control)[lane]) / scale
                };
                let squares = scales.iter().enumerate().map(|control| gap(control).powi(2).min(score::WALL / 1e10));
                *score = -squares.sum::<f64>();
            }
        });
        lanes.iter().enumerate().for_each(|(index, &lane)| controls.copy_lane(lane, &nearest.controls, index));
        lanes
    }
}
