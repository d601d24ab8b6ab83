//! Functions tabulated on product grids.

use std::sync::Arc;

use crate::{Axis, Block, Location, Stencil, vectorised};

/// The most axes that a [`Grid`] may have.
pub const MOST_AXES: usize = 8;

/// A product of axes. Nodes are numbered with the last axis running fastest.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    axes: Vec<Arc<Axis>>,
    strides: Vec<usize>,
}

/// A block's places on a grid's leading axes, found once for many reads that differ only on the other axes.
#[derive(Debug)]
pub struct Pins<'a> {
    axes: usize,
    /// By lane: the offset due to the axes on whose nodes it lies, and its stretch of `stencils`.
    lanes: Vec<(usize, u32, u32)>,
    stencils: Vec<(Stencil<'a>, usize)>,
}

impl Grid {
    /// The product of `axes`.
    ///
    /// # Panics
    /// If there are more than [`MOST_AXES`].
    pub fn new(axes: Vec<Arc<Axis>>) -> Self {
        assert!(axes.len() <= MOST_AXES, "a grid has at most {MOST_AXES} axes");
        let strides = (0..axes.len()).map(|axis| axes[axis + 1..].iter().map(|later| later.size()).product()).collect();
        Self { axes, strides }
    }

    /// The axes.
    pub fn axes(&self) -> &[Arc<Axis>] {
        &self.axes
    }

    /// How far apart the numbers of neighbouring nodes are along each axis.
    pub fn strides(&self) -> &[usize] {
        &self.strides
    }

    /// The number of nodes.
    pub fn size(&self) -> usize {
        self.axes.iter().map(|axis| axis.size()).product()
    }

    /// The coordinates of `count` nodes from number `first` on.
    pub fn points(&self, first: usize, count: usize) -> Block {
        let mut points = Block::scratch(self.axes.len(), count);
        for (row, (axis, &stride)) in self.axes.iter().zip(&self.strides).enumerate() {
            let (mut index, mut left) = (first / stride % axis.size(), stride - first % stride);
            for value in points.row_mut(row) {
                *value = axis.nodes()[index];
                left -= 1;
                if left == 0 {
                    (index, left) = (if index + 1 == axis.size() { 0 } else { index + 1 }, stride);
                }
            }
        }
        points
    }

    /// Locates `points`, which has a row for each of some leading axes.
    pub fn pin(&self, points: &Block) -> Pins<'_> {
        let mut pins = Pins { axes: points.rows(), lanes: Vec::with_capacity(points.lanes()), stencils: Vec::new() };
        for lane in 0..points.lanes() {
            let (mut offset, first) = (0, pins.stencils.len() as u32);
            for axis in 0..points.rows() {
                match self.axes[axis].locate(points.row(axis)[lane]) {
                    Location::Node(node) => offset += node * self.strides[axis],
                    Location::Between(stencil) => pins.stencils.push((stencil, self.strides[axis])),
                }
            }
            pins.lanes.push((offset, first, pins.stencils.len() as u32));
        }
        pins
    }

    /// Interpolates `values`, one for each node, at `points`: a row for each axis, end to end.
    pub fn interpolate(&self, values: &[f64], points: &[f64], out: &mut [f64]) {
        self.read(values, 0, |_| (0, &[]), points, out);
    }

    /// Like [`Grid::interpolate`], with the leading coordinates of lane `i` taken from lane `lanes[i]` of `pins`.
    pub fn interpolate_pinned(&self, values: &[f64], pins: &Pins, lanes: &[usize], points: &[f64], out: &mut [f64]) {
        let pinned = |lane: usize| {
            let (offset, first, end) = pins.lanes[lanes[lane]];
            (offset, &pins.stencils[first as usize..end as usize])
        };
        self.read(values, pins.axes, pinned, points, out);
    }

    #[inline(always)]
    fn read<'a>(
        &'a self,
        values: &[f64],
        first_axis: usize,
        pinned: impl Fn(usize) -> (usize, &'a [(Stencil<'a>, usize)]),
        points: &[f64],
        out: &mut [f64],
    ) {
        let count = out.len();
        let (axes, strides) = (&self.axes[first_axis..], &self.strides[first_axis..]);
        vectorised(
            #[inline(always)]
            || {
                let mut active = [(Stencil::UNUSED, 0); MOST_AXES];
                for (lane, out) in out.iter_mut().enumerate() {
                    let (mut offset, leading) = pinned(lane);
                    let mut used = 0;
                    for entry in leading {
                        active[used] = *entry;
                        used += 1;
                    }
                    for (row, (axis, &stride)) in axes.iter().zip(strides).enumerate() {
                        match axis.locate(points[row * count + lane]) {
                            Location::Node(node) => offset += node * stride,
                            Location::Between(stencil) => {
                                active[used] = (stencil, stride);
                                used += 1;
                            }
                        }
                    }
                    *out = blend_all(&values[offset..], &active[..used]);
                }
            },
        );
    }
}

/// The outer axes are blended for the innermost one's four taps at once, which fills a vector register.
#[inline(always)]
fn blend_all(values: &[f64], active: &[(Stencil, usize)]) -> f64 {
    let line = match active {
        [] => return values[0],
        [inner] => load_line(values, inner),
        [outer, inner] => blend_plane(values, outer, inner),
        [rest @ .., outer, inner] => blend_planes(values, rest, outer, inner),
    };
    active[active.len() - 1].0.blend(&[[line[0]], [line[1]], [line[2]], [line[3]]])[0]
}

#[inline(always)]
fn load_line(values: &[f64], (stencil, stride): &(Stencil, usize)) -> [f64; 4] {
    let [a, b, c, d] = stencil.taps();
    if *stride == 1 && d == a + 3 {
        let run = &values[a..a + 4];
        [run[0], run[1], run[2], run[3]]
    } else {
        [values[a * stride], values[b * stride], values[c * stride], values[d * stride]]
    }
}

#[inline(always)]
fn blend_plane(values: &[f64], (stencil, stride): &(Stencil, usize), inner: &(Stencil, usize)) -> [f64; 4] {
    let [a, b, c, d] = stencil.taps();
    stencil.blend(&[
        load_line(&values[a * stride..], inner),
        load_line(&values[b * stride..], inner),
        load_line(&values[c * stride..], inner),
        load_line(&values[d * stride..], inner),
    ])
}

/// Counts through the taps of `axes` in base four, blending along an axis each time its digit comes round.
#[inline(always)]
fn blend_planes(
    values: &[f64],
    axes: &[(Stencil, usize)],
    outer: &(Stencil, usize),
    inner: &(Stencil, usize),
) -> [f64; 4] {
    let mut waiting = [[[0.0; 4]; 4]; MOST_AXES - 2];
    let mut line = [0.0; 4];
    for counter in 0..1usize << (2 * axes.len()) {
        let digit = |axis: usize| (counter >> (2 * axis)) & 3;
        let mut offset = 0;
        for (axis, (stencil, stride)) in axes.iter().enumerate() {
            offset += stencil.taps()[digit(axis)] * stride;
        }
        line = blend_plane(&values[offset..], outer, inner);
        for (axis, (stencil, _)) in axes.iter().enumerate() {
            waiting[axis][digit(axis)] = line;
            if digit(axis) < 3 {
                break;
            }
            line = stencil.blend(&waiting[axis]);
        }
    }
    line
}
