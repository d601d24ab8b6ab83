//! States that discrete choices keep on evenly spaced points, such as a stock moved in whole lots.

use retrograde_neural::Scaling;
use retrograde_numerics::Block;

use crate::model::{Dynamics, partners};

/// With fewer points than this, a network tells them apart by itself.
const LEAST_POINTS: usize = 5;
const MOST_POINTS: usize = 1500;

#[derive(Clone, Debug)]
pub(crate) struct Lattice {
    pub state: usize,
    pub origin: f64,
    pub spacing: f64,
    pub points: usize,
    /// The states that its worth varies with, each with its centre and spread.
    pub partners: Vec<(usize, f64, f64)>,
}

impl Lattice {
    /// The lattices that `states`, from exploring paths at every step, lie on.
    pub fn find(dynamics: &Dynamics, states: &Block) -> Vec<Self> {
        let (graph, scaling) = (dynamics.graph(), Scaling::of(states));
        let exogenous = graph.structure().exogenous;
        let is_chosen = |&state: &usize| !exogenous[state] && !dynamics.traits.steered[state];
        let mut lattices: Vec<Self> =
            (0..states.rows()).filter(is_chosen).filter_map(|state| Self::of(state, states.row(state))).collect();
        let is_other =
            |&state: &usize| scaling.spread[state] > 0.0 && lattices.iter().all(|lattice| lattice.state != state);
        let others: Vec<usize> = (0..states.rows()).filter(is_other).collect();
        for lattice in &mut lattices {
            let scaled = |state: usize| (state, scaling.centre[state], scaling.spread[state]);
            lattice.partners = partners(graph, lattice.state, &others).into_iter().map(scaled).collect();
        }
        lattices
    }

    fn of(state: usize, values: &[f64]) -> Option<Self> {
        let mut points = values.to_vec();
        points.sort_by(f64::total_cmp);
        let (lo, width) = (points[0], points[points.len() - 1] - points[0]);
        // The values have been rounded to `f32` at every step.
        points.dedup_by(|later, earlier| *later - *earlier < 1e-4 * width);
        let least_gap = points.windows(2).map(|pair| pair[1] - pair[0]).reduce(f64::min)?;
        let gaps = (width / least_gap).round();
        let is_on_lattice = |point: &f64| ((point - lo) / width * gaps + 0.1).fract() < 0.2;
        if !(LEAST_POINTS..=MOST_POINTS).contains(&(gaps as usize + 1)) || !points.iter().all(is_on_lattice) {
            return None;
        }
        // A good policy may go further than random ones did.
        let (spacing, margin) = (width / gaps, (gaps / 4.0).ceil());
        let points = (gaps + 2.0 * margin) as usize + 1;
        Some(Self { state, origin: lo - margin * spacing, spacing, points, partners: Vec::new() })
    }
}
