//! Rewards stored at grid points, and their projection onto other points.

use retrograde_core_types::{Block, Ends, ends_of, ends_of_grid, score};
use retrograde_expr::simd::exp_in_place;
use retrograde_numerics::{Beyond, Grid};

use super::trend::Trend;
use crate::NeighbourIndex;

/// Rewards on the scale of [`score`].
pub(super) enum Store {
    Table(Table),
    Cloud(Cloud),
}

impl Store {
    /// The box around its points.
    pub fn ends(&self) -> Ends {
        match self {
            Self::Table(table) => ends_of_grid(&table.grid),
            Self::Cloud(cloud) => ends_of(&cloud.points),
        }
    }

    /// `points` has a row for each coordinate, end to end.
    pub fn read(&self, points: &[f64], out: &mut [f64]) {
        match self {
            Self::Table(table) => table.read(points, out),
            Self::Cloud(cloud) => cloud.read(points, out),
        }
    }
}

/// Rewards on a product grid.
pub(super) struct Table {
    pub grid: Grid,
    pub values: Vec<f64>,
    /// Whether `values` holds `-ln(-reward)`, which is far smoother for utilities such as `-exp(-wealth)`.
    pub logarithmic: bool,
    pub trend: Option<Trend>,
}

impl Table {
    pub fn new(grid: Grid, mut values: Vec<f64>) -> Self {
        let (least, most) =
            values.iter().fold((0.0, f64::MIN), |(least, most), &value| (value.min(least), value.max(most)));
        if score::is_trouble(least) {
            soften_edges(&grid, &mut values);
        }
        let encode = |value: f64| if score::is_trouble(value) { value } else { -(-value).ln() };
        let logarithmic = most < 0.0
            && least < 1e3 * most
            && roughness(&grid, &values, encode, |_| 1.0) < 0.3 * roughness(&grid, &values, |value| value, f64::abs);
        if logarithmic {
            values.iter_mut().for_each(|value| *value = encode(*value));
        }
        Self { grid, values, logarithmic, trend: None }
    }

    /// If `wanted`, extends it beyond the grid along its [`Trend`], if it has one.
    pub fn with_trend(self, wanted: bool) -> Self {
        Self { trend: wanted.then(|| Trend::of(&self.grid, &self.values)).flatten(), ..self }
    }

    /// The rewards at the nodes, if they are what is interpolated.
    pub fn plain_values(&self) -> Option<&[f64]> {
        (!self.logarithmic).then_some(&self.values)
    }

    /// A measure of the error of interpolating along `axis` near `node`, unless it is beside an end or trouble.
    pub fn unevenness(&self, axis: usize, node: usize) -> Option<f64> {
        let size = if self.logarithmic { (-self.values[node]).exp() } else { 1.0 };
        let (stride, x) = (self.grid.strides()[axis], self.grid.axes()[axis].nodes());
        let off_chord = |node: usize| {
            let (index, [before, here, after]) =
                (node / stride % x.len(), [node - stride, node, node + stride].map(|node| self.values[node]));
            (before + (after - before) * (x[index] - x[index - 1]) / (x[index + 1] - x[index - 1]) - here).abs()
        };
        // A kink that is on a node does no harm, and then the next node lies on a chord.
        let least = miss(&self.grid, axis, node, |node| self.values[node])?
            .min(2.0 * off_chord(node).min(off_chord(node + stride)));
        Some(size * least).filter(|miss| *miss < 1e-20 * score::WALL)
    }

    /// The linear extension that comes nearest to [`Table::read`].
    pub fn beyond(&self) -> Beyond {
        if self.trend.is_some() { Beyond::Parabola } else { Beyond::Line }
    }

    pub fn read(&self, points: &[f64], out: &mut [f64]) {
        match &self.trend {
            Some(trend) => trend.extend(points, out, |inside, out| self.grid.interpolate(&self.values, inside, out)),
            None => self.grid.interpolate(&self.values, points, out),
        }
        self.decode(out);
    }

    /// As [`Grid::offsets`], for [`Table::read_from`].
    pub fn offsets(&self, leading: &Block) -> Option<Vec<u32>> {
        self.trend.is_none().then(|| self.grid.offsets(leading))?
    }

    /// As [`Grid::interpolate_from`].
    pub fn read_from(&self, offset: impl Fn(usize) -> u32, points: &[f64], out: &mut [f64]) {
        self.grid.interpolate_from(&self.values, offset, points, out);
        self.decode(out);
    }

    fn decode(&self, out: &mut [f64]) {
        if self.logarithmic {
            let mut powers = Block::scratch(1, out.len());
            powers.row_mut(0).iter_mut().zip(&*out).for_each(|(power, value)| *power = (-value).min(340.0));
            exp_in_place(powers.row_mut(0));
            out.iter_mut()
                .zip(powers.row(0))
                .for_each(|(value, power)| *value = if score::is_trouble(*value) { *value } else { -power });
        }
    }
}

/// Replaces ruin on the very edge, such as `log(0)`, by a steep finite drop, so that the cell beside it stays open.
fn soften_edges(grid: &Grid, values: &mut [f64]) {
    for (axis, &stride) in grid.axes().iter().zip(grid.strides()).filter(|(axis, _)| axis.size() > 3) {
        for node in 0..values.len() {
            let [next, after] = match node / stride % axis.size() {
                _ if !score::is_ruin(values[node]) => continue,
                0 => [node + stride, node + 2 * stride],
                index if index + 1 == axis.size() => [node - stride, node - 2 * stride],
                _ => continue,
            };
            if !score::is_trouble(values[next].min(values[after])) && values[after] > values[next] {
                values[node] = values[next] - 10.0 * (values[after] - values[next]);
            }
        }
    }
}

/// How badly, relative to `size`, a cubic misses the node in its middle, summed over a sample.
fn roughness(grid: &Grid, values: &[f64], encode: impl Fn(f64) -> f64, size: impl Fn(f64) -> f64) -> f64 {
    let along = |axis: usize| {
        let relative =
            |node: usize| Some((miss(grid, axis, node, |node| encode(values[node]))? / size(values[node])).min(1.0));
        (0..values.len()).step_by((values.len() / 100) | 1).filter_map(relative).sum::<f64>()
    };
    (0..grid.axes().len()).map(along).sum()
}

/// How far the value at `node` is from the cubic through two neighbours on each side along `axis`, if it has them.
fn miss(grid: &Grid, axis: usize, node: usize, value: impl Fn(usize) -> f64) -> Option<f64> {
    const OTHERS: [usize; 4] = [0, 1, 3, 4];
    let (stride, nodes) = (grid.strides()[axis], grid.axes()[axis].nodes());
    let x: &[f64; 5] = nodes[(node / stride % nodes.len()).checked_sub(2)?..].first_chunk()?;
    let weight = |tap: usize| {
        let others = OTHERS.into_iter().filter(|&other| other != tap);
        others.map(|other| (x[2] - x[other]) / (x[tap] - x[other])).product::<f64>()
    };
    let guess: f64 = OTHERS.into_iter().map(|tap| weight(tap) * value(node + tap * stride - 2 * stride)).sum();
    Some((guess - value(node)).abs())
}

/// Rewards at scattered points.
pub(super) struct Cloud {
    pub points: Block,
    index: NeighbourIndex,
    /// The factor on each coordinate that gives it unit spread.
    factors: Vec<f64>,
    pub values: Vec<f64>,
    pub neighbours: usize,
}

impl Cloud {
    pub fn new(points: &Block, values: Vec<f64>, neighbours: usize) -> Self {
        let spreads = points.view().std_axis(ndarray::Axis(1), 0.0);
        let factors = spreads.mapv(|spread| if spread.is_normal() { 1.0 / spread } else { 1.0 });
        let index = NeighbourIndex::new((&points.view().t() * &factors).view());
        Self { points: points.clone(), index, factors: factors.to_vec(), values, neighbours }
    }

    /// Shepard's weights: the inverse of the squared distance, scaled to sum to one.
    fn read(&self, points: &[f64], out: &mut [f64]) {
        let (lanes, mut point, mut found) = (out.len(), self.factors.clone(), Vec::new());
        for (lane, out) in out.iter_mut().enumerate() {
            point
                .iter_mut()
                .enumerate()
                .for_each(|(row, value)| *value = points[row * lanes + lane] * self.factors[row]);
            if !point.iter().all(|value| value.is_finite()) {
                *out = score::RUIN;
                continue;
            }
            self.index.nearest_k(&point, self.neighbours, &mut found);
            let (nearest, least) = found[0];
            let weight = |&(_, squared): &(usize, f64)| least / squared;
            *out = if least < 1e-18 {
                self.values[nearest]
            } else {
                found.iter().map(|entry| weight(entry) * self.values[entry.0]).sum::<f64>()
                    / found.iter().map(weight).sum::<f64>()
            };
        }
    }
}
