//! How much work each level of refinement does. Grid, quadrature and search all grow together, so that the change from
//! one level to the next shows every source of error.

use retrograde_core_types::{Search, Spec, StateKind};

use super::{GridKind, Qknn};

/// With the number of points fixed, this many coarser levels run first, for the error estimate.
pub(super) const LEVELS_BELOW_FIXED: i32 = 2;

/// One level of refinement.
#[derive(Clone, Copy, Debug)]
pub(super) struct Effort {
    pub level: i32,
    pub fixed_points: Option<usize>,
}

fn by_count<const N: usize>(count: usize, table: [f64; N]) -> f64 {
    table[count.clamp(1, N) - 1]
}

impl Effort {
    fn grown(self, base: f64, growth: f64) -> usize {
        match self.fixed_points {
            Some(points) => (points as f64 * growth.powi(self.level - LEVELS_BELOW_FIXED)).round().max(2.0) as usize,
            None => (base * growth.powi(self.level)).round() as usize,
        }
    }

    /// The nodes on each axis of a grid that interpolates along `dimensions`.
    pub fn nodes(self, dimensions: usize) -> usize {
        self.grown(
            by_count(dimensions, [16.0, 14.0, 9.0, 6.4, 5.4, 4.8]),
            by_count(dimensions, [2.0, 1.5, 1.4, 1.3, 1.25]),
        )
    }

    /// The factor by which those grow from this level to the next.
    pub fn growth(self, dimensions: usize) -> f64 {
        Self { level: self.level + 1, ..self }.nodes(dimensions) as f64 / self.nodes(dimensions) as f64
    }

    /// The most values that an axis may have and still get a node for each, which spares all interpolation along it.
    pub fn most_atoms(self, dimensions: usize) -> usize {
        (self.nodes(dimensions) as f64 * by_count(dimensions, [125.0, 50.0, 6.0, 4.0])) as usize
    }

    /// The points of a scattered grid.
    pub fn scattered(self, dimensions: usize) -> usize {
        self.grown(by_count(dimensions, [100.0, 400.0, 1000.0]), by_count(dimensions, [2.0, 3.0, 4.0]))
    }

    /// The quadrature nodes for each of `sources` continuous sources. An expectation that is `stored` affords more.
    pub fn quadrature(self, sources: usize, stored: bool) -> usize {
        let base = by_count(sources, if stored { [18.0, 7.0, 4.2, 3.2, 3.0] } else { [4.0, 3.2, 2.8, 2.4, 2.0] });
        ((base * by_count(sources, [1.5, 1.3, 1.22, 1.18]).powi(self.level)).round() as usize).min(4096)
    }

    pub fn search(self, spec: &Spec, scales: &[f64]) -> Search {
        let ranges = spec.controls.iter().filter(|control| control.range.is_some() && !control.integer).count();
        let scan = if ranges <= 1 { 7 + 2 * self.level } else { 4 + self.level };
        // Each step may lose this much, and the losses add up.
        let precision = 2e-4 / spec.steps().unwrap_or(1) as f64 / 2f64.powi(self.level);
        Search { scales: scales.to_vec(), scan: scan as usize, precision: precision.max(1e-13) }
    }
}

/// The fewest points per step with which an error can be estimated, or the number that the user fixed.
pub(super) fn least_nodes(settings: &Qknn, spec: &Spec) -> f64 {
    let effort =
        Effort { level: if settings.points.is_some() { LEVELS_BELOW_FIXED } else { 1 }, fixed_points: settings.points };
    if settings.grid == GridKind::Scattered {
        return effort.scattered(spec.states.len()) as f64;
    }
    let listed = |kind: &StateKind| if let StateKind::Values(values) = kind { Some(values.len()) } else { None };
    let nodes = effort.nodes(spec.states.iter().filter(|state| listed(&state.kind).is_none()).count());
    let size = |kind| listed(kind).unwrap_or(if *kind == StateKind::Integer { 2 } else { nodes }) as f64;
    spec.states.iter().map(|state| size(&state.kind)).product()
}
