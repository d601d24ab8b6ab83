//! Bases: the functions of a few features that a regression combines.

mod cells;
mod monomials;
mod scaling;
mod spline;

use std::cell::RefCell;

use retrograde_numerics::{Block, vectorised};
use serde::{Deserialize, Serialize};

use self::cells::Cells;
use self::monomials::{Monomial, simplest};
use self::scaling::Scaling;
use self::spline::Spline;

/// Functions are computed for this many points at a time, so that all of them stay in the nearest cache.
const TILE: usize = 32;

/// A standardised feature is cut off here, so that infinity has no power to spoil a sum.
const FAR: f64 = 1e30;

/// One function at a tile of points.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Row([f64; TILE]);

impl Row {
    const ONES: Self = Self([1.0; TILE]);
    const ZEROS: Self = Self([0.0; TILE]);

    #[inline(always)]
    fn from_fn(entry: impl Fn(usize) -> f64) -> Self {
        let mut row = Self::ZEROS;
        for (lane, own) in row.0.iter_mut().enumerate() {
            *own = entry(lane);
        }
        row
    }
}

thread_local! {
    static ROWS: RefCell<Vec<Row>> = const { RefCell::new(Vec::new()) };
}

/// Which functions a basis has. All of them have the constant, and are linear in each feature.
#[derive(Clone, Debug, PartialEq)]
pub struct Design {
    /// The highest degree of a monomial.
    pub degree: usize,
    /// The most monomials of degree two or more. Low degrees and early features come first.
    pub monomials: usize,
    /// The knots of a quadratic spline in the first feature; below two there is none.
    pub knots: usize,
    /// How many monomials in the other features also multiply that spline.
    pub companions: usize,
    /// How many leading features are compressed to a bounded range before monomials are taken, if they are positive.
    /// That suits values that level off, and tames long tails.
    pub compressed: usize,
    /// The most cells of equal mass, each with coefficients of its own.
    pub cells: usize,
}

impl Design {
    /// Every monomial up to `degree`.
    pub fn polynomial(degree: usize) -> Self {
        Self { degree, monomials: usize::MAX, knots: 0, companions: 0, compressed: 0, cells: 1 }
    }

    /// Linear functions on at most `cells` cells of equal mass (Bouchard and Warin, 2012).
    pub fn local(cells: usize) -> Self {
        Self { cells, ..Self::polynomial(1) }
    }
}

/// A [`Design`] laid over a sample of the features. Beyond the sample, polynomials of degree three or more go on
/// along their tangents, and stay level in a compressed feature.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    /// The features that vary.
    scalings: Vec<Scaling>,
    monomials: Vec<Monomial>,
    spline: Option<Spline>,
    /// The rows, other than the constant, that multiply the spline.
    companions: Vec<usize>,
    cells: Cells,
}

impl Basis {
    /// `sample` has a row for each feature.
    pub fn new(design: &Design, sample: &Block) -> Self {
        let scaling =
            |feature| Scaling::new(feature, sample.row(feature), feature < design.compressed, design.degree > 2);
        let scalings: Vec<_> = (0..sample.rows()).filter_map(scaling).collect();
        let spline = scalings.first().and_then(|first| Spline::new(sample.row(first.feature), design));
        let monomials = simplest(scalings.len(), design, spline.is_some());
        let others = (0..monomials.len()).filter(|&index| !monomials[index].has_first_feature);
        let companions = others.map(|index| 1 + index).take(spline.as_ref().map_or(0, |_| design.companions)).collect();
        let cells =
            Cells::new(sample, &scalings.iter().map(|scaling| scaling.feature).collect::<Vec<_>>(), design.cells);
        Self { scalings, monomials, spline, companions, cells }
    }

    /// Whether a basis that has been read back is sound, for so many features.
    pub(crate) fn fits(&self, features: usize) -> bool {
        let Self { scalings, monomials, spline, companions, cells } = self;
        scalings.iter().all(|scaling| scaling.feature < features)
            && monomials.iter().enumerate().all(|(index, own)| own.parent <= index && own.factor < scalings.len())
            && spline.iter().all(|spline| spline.size() > 1 && !scalings.is_empty())
            && companions.iter().all(|&row| row <= monomials.len())
            && cells.fit(features)
    }

    /// The number of functions in each cell.
    pub fn size(&self) -> usize {
        let plain = self.scalings.iter().skip(1).filter(|scaling| scaling.is_compressed()).count();
        1 + self.monomials.len() + plain + (1 + self.companions.len()) * self.spline.as_ref().map_or(0, Spline::size)
    }

    /// The number of features that vary in the sample.
    pub fn features(&self) -> usize {
        self.scalings.len()
    }

    /// The number of cells.
    pub fn cells(&self) -> usize {
        self.cells.count()
    }

    /// The cell of each point.
    pub fn locate(&self, features: &Block) -> Vec<usize> {
        self.cells.locate(features)
    }

    /// A row for each function.
    pub fn at(&self, features: &Block) -> Block {
        let mut functions = Block::scratch(self.size(), features.lanes());
        self.each_tile(
            features,
            #[inline(always)]
            |first, rows| {
                for (function, row) in rows.iter().enumerate() {
                    store(row, &mut functions.row_mut(function)[first..]);
                }
            },
        );
        functions
    }

    /// One row: the sum of the functions times `coefficients`, whatever the cell.
    pub(crate) fn combine(&self, coefficients: &[f64], features: &Block) -> Block {
        let mut sums = Block::scratch(1, features.lanes());
        self.each_tile(
            features,
            #[inline(always)]
            |first, rows| {
                let mut sum = Row::ZEROS;
                for (row, coefficient) in rows.iter().zip(coefficients) {
                    sum = Row::from_fn(|lane| sum.0[lane] + coefficient * row.0[lane]);
                }
                store(&sum, &mut sums.row_mut(0)[first..]);
            },
        );
        sums
    }

    /// Gives `take` the first lane of each tile, and the functions there.
    #[inline(always)]
    fn each_tile(&self, features: &Block, mut take: impl FnMut(usize, &[Row])) {
        ROWS.with_borrow_mut(|space| {
            let size = self.size();
            space.resize(space.len().max(size + 1 + self.monomials.len() + 2 * self.scalings.len()), Row::ZEROS);
            let (rows, space) = space.split_at_mut(size);
            vectorised(
                #[inline(always)]
                || {
                    for first in (0..features.lanes()).step_by(TILE) {
                        self.fill(features, first, rows, space);
                        take(first, rows);
                    }
                },
            );
        });
    }

    /// The constant, the monomials, the later features before compression, the spline, and its products.
    #[inline(always)]
    fn fill(&self, features: &Block, first: usize, rows: &mut [Row], space: &mut [Row]) {
        let (inside, space) = space.split_at_mut(self.scalings.len());
        let (beyond, tangents) = space.split_at_mut(self.scalings.len());
        let (mut next, mut strays) = (1 + self.monomials.len(), false);
        for (index, scaling) in self.scalings.iter().enumerate() {
            let feature = load(&features.row(scaling.feature)[first..]);
            let kept = scaling.kept(&feature);
            inside[index] = scaling.compressed(&kept);
            if scaling.is_compressed() {
                beyond[index] = Row::ZEROS;
                if index > 0 {
                    rows[next] = scaling.standardised(&kept);
                    next += 1;
                }
            } else {
                let plain = scaling.standardised(&feature);

                beyond[index] = Row::from_fn(|lane| plain.0[lane] - inside[index].0[lane]);
                strays |= beyond[index].0.iter().fold(false, |any, &excess| any | (excess != 0.0));
            }
        }
        rows[0] = Row::ONES;
        for (index, monomial) in self.monomials.iter().enumerate() {
            let (parent, factor) = (&rows[monomial.parent], &inside[monomial.factor]);
            rows[1 + index] = Row::from_fn(|lane| parent.0[lane] * factor.0[lane]);
        }
        if strays {
            self.extend(inside, beyond, tangents, rows);
        }
        let Some(spline) = &self.spline else { return };
        let (earlier, rows) = rows.split_at_mut(next);
        let (steps, products) = rows.split_at_mut(spline.size());
        spline.fill(&load(&features.row(self.scalings[0].feature)[first..]), steps);
        for (&companion, products) in self.companions.iter().zip(products.chunks_mut(steps.len())) {
            for (product, step) in products.iter_mut().zip(&*steps) {
                *product = Row::from_fn(|lane| step.0[lane] * earlier[companion].0[lane]);
            }
        }
    }

    /// Continues the monomials along their tangents, as a high power would lure a search far out of the sample.
    #[inline(always)]
    fn extend(&self, inside: &[Row], beyond: &[Row], tangents: &mut [Row], rows: &mut [Row]) {
        tangents[0] = Row::ZEROS;
        for (index, &Monomial { parent, factor, .. }) in self.monomials.iter().enumerate() {
            let (tangent, value) = (&tangents[parent], &rows[parent]);
            tangents[1 + index] =
                Row::from_fn(|lane| tangent.0[lane] * inside[factor].0[lane] + value.0[lane] * beyond[factor].0[lane]);
        }
        for (row, tangent) in rows.iter_mut().zip(&tangents[..1 + self.monomials.len()]) {
            *row = Row::from_fn(|lane| row.0[lane] + tangent.0[lane]);
        }
    }
}

/// The first tile of `values`, padded with the first of them.
#[inline(always)]
fn load(values: &[f64]) -> Row {
    Row(values
        .first_chunk()
        .copied()
        .unwrap_or_else(|| std::array::from_fn(|lane| *values.get(lane).unwrap_or(&values[0]))))
}

#[inline(always)]
fn store(row: &Row, out: &mut [f64]) {
    match out.first_chunk_mut() {
        Some(whole) => *whole = row.0,
        None => out.copy_from_slice(&row.0[..out.len()]),
    }
}

/// `value` moved into a range. What is not a number goes to the low end.
#[inline(always)]
fn clamped(value: f64, lo: f64, hi: f64) -> f64 {
    let value = if value > lo { value } else { lo };
    if value < hi { value } else { hi }
}

/// The finite entries of a sample.
fn finite(sample: &[f64]) -> Vec<f64> {
    sample.iter().copied().filter(|value| value.is_finite()).collect()
}
