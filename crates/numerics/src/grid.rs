//! Functions tabulated on product grids.

use std::cell::RefCell;
use std::sync::Arc;

use crate::axis::taps;
use crate::tile::{Lanes, TILE, Tile};
use crate::{Axis, Block, Order, vectorised};

/// The most axes that a [`Grid`] may have.
pub const MOST_AXES: usize = 8;

/// A product of axes. Nodes are numbered with the last axis running fastest.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    axes: Vec<Arc<Axis>>,
    strides: Vec<usize>,
}

/// The space that interpolation works in, kept so that it need not be cleared for each call.
struct Workspace {
    tiles: [Tile; MOST_AXES],
    /// For each axis, the values at its four taps.
    taps: [[Lanes; 4]; MOST_AXES],
    lines: Lanes<[f64; 4]>,
}

thread_local! {
    static WORKSPACE: RefCell<Box<Workspace>> = RefCell::new(Box::new(Workspace {
        tiles: [Tile::EMPTY; MOST_AXES],
        taps: [[[0.0; TILE]; 4]; MOST_AXES],
        lines: [[0.0; 4]; TILE],
    }));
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
            let (mut index, mut rest) = (first / stride % axis.size(), points.row_mut(row));
            while !rest.is_empty() {
                // A run is one node repeated or, on the fastest axis, a stretch of nodes.
                let run =
                    if stride == 1 { axis.size() - index } else { stride - (first + count - rest.len()) % stride };
                let (head, tail) = rest.split_at_mut(run.min(rest.len()));
                if stride == 1 {
                    head.copy_from_slice(&axis.nodes()[index..][..head.len()]);
                } else {
                    head.fill(axis.nodes()[index]);
                }
                (index, rest) = (if stride == 1 || index + 1 == axis.size() { 0 } else { index + 1 }, tail);
            }
        }
        points
    }

    /// What each of `points`, which has a row for each of some leading axes, adds to a node's number; `None` unless
    /// all are on nodes.
    pub fn offsets(&self, points: &Block) -> Option<Vec<u32>> {
        let (mut offsets, mut on_nodes) = (vec![0; points.lanes()], true);
        WORKSPACE.with_borrow_mut(|space| {
            for (row, axis) in self.axes[..points.rows()].iter().enumerate().filter(|(_, axis)| axis.size() > 1) {
                for (points, offsets) in points.row(row).chunks(TILE).zip(offsets.chunks_mut(TILE)) {
                    on_nodes = on_nodes && !locate(axis, self.strides[row], points, &mut space.tiles[0], offsets);
                }
            }
        });
        on_nodes.then_some(offsets)
    }

    /// Interpolates `values`, one for each node, at `points`: a row for each axis, end to end.
    pub fn interpolate(&self, values: &[f64], points: &[f64], out: &mut [f64]) {
        self.interpolate_from(values, |_| 0, points, out);
    }

    /// Like [`Grid::interpolate`], where `points` leaves out some leading axes and `offset` gives each lane's entry of
    /// [`Grid::offsets`] for them.
    pub fn interpolate_from(&self, values: &[f64], offset: impl Fn(usize) -> u32, points: &[f64], out: &mut [f64]) {
        let lanes = out.len();
        let skipped = self.axes.len() - points.len() / lanes.max(1);
        WORKSPACE.with_borrow_mut(|space| {
            let (mut offsets, mut blended) = ([0; TILE], [0.0; TILE]);
            for (first, out) in (0..).step_by(TILE).zip(out.chunks_mut(TILE)) {
                let offsets_used = &mut offsets[..out.len()];
                offsets_used.iter_mut().enumerate().for_each(|(lane, own)| *own = offset(first + lane));
                let (mut strides, mut active) = ([0; MOST_AXES], 0);
                for (row, (axis, &stride)) in self.axes.iter().zip(&self.strides).skip(skipped).enumerate() {
                    let points = &points[row * lanes + first..][..out.len()];
                    if axis.size() > 1 && locate(axis, stride, points, &mut space.tiles[active], offsets_used) {
                        strides[active] = stride as u32;
                        active += 1;
                    }
                }
                if active == 0 {
                    out.iter_mut().zip(&offsets).for_each(|(out, &offset)| *out = values[offset as usize]);
                } else {
                    blend(
                        values,
                        &space.tiles[..active],
                        &strides,
                        &offsets,
                        &mut space.taps,
                        &mut space.lines,
                        &mut blended,
                    );
                    out.copy_from_slice(&blended[..out.len()]);
                }
            }
        });
    }
}

/// Locates a tile of points, and says whether any is between nodes. If none is, their nodes go into `offsets`.
#[inline(never)]
fn locate(axis: &Axis, stride: usize, points: &[f64], tile: &mut Tile, offsets: &mut [u32]) -> bool {
    vectorised(
        #[inline(always)]
        || {
            axis.locate(points, tile);
            if tile.order == Order::Nearest {
                for (lane, offset) in tile.lanes().zip(offsets.iter_mut()) {
                    *offset += tile.node(lane) * stride as u32;
                }
            }
        },
    );
    tile.order != Order::Nearest
}

/// Blends along the first of `tiles` what the others give at each of its taps.
fn blend(
    values: &[f64],
    tiles: &[Tile],
    strides: &[u32],
    offsets: &Lanes<u32>,
    spare: &mut [[Lanes; 4]],
    lines: &mut Lanes<[f64; 4]>,
    out: &mut Lanes,
) {
    let (tile, stride) = (&tiles[0], strides[0]);
    if tiles.len() == 1 && stride == 1 && tile.order == Order::Cubic {
        return blend_lines(values, tile, offsets, lines, out);
    }
    let (found, spare) = spare.split_first_mut().expect("there is room for every axis");
    for tap in if tile.order == Order::Cubic { 0..4 } else { 1..3 } {
        let mut moved = [0; TILE];
        vectorised(
            #[inline(always)]
            || {
                for lane in tile.lanes() {
                    let [a, b, c, d] = taps(tile.cells[lane], tile.size);
                    let node = if tap < 2 {
                        if tap == 0 { a } else { b }
                    } else if tap == 2 {
                        c
                    } else {
                        d
                    };
                    moved[lane] = offsets[lane] + node * stride;
                }
            },
        );
        if tiles.len() == 1 {
            tile.lanes().for_each(|lane| found[tap][lane] = values[moved[lane] as usize]);
        } else {
            blend(values, &tiles[1..], &strides[1..], &moved, spare, lines, &mut found[tap]);
        }
    }
    vectorised(
        #[inline(always)]
        || {
            tile.blend(
                #[inline(always)]
                |lane| [found[0][lane], found[1][lane], found[2][lane], found[3][lane]],
                out,
            )
        },
    );
}

/// Along the last axis a cell's four taps lie side by side, so one copy fetches them.
fn blend_lines(values: &[f64], tile: &Tile, offsets: &Lanes<u32>, lines: &mut Lanes<[f64; 4]>, out: &mut Lanes) {
    vectorised(
        #[inline(always)]
        || {
            let mut starts = [0; TILE];
            for lane in tile.lanes() {
                starts[lane] = offsets[lane] + tile.cells[lane].saturating_sub(1).min(tile.size - 4);
            }
            for lane in tile.lanes() {
                lines[lane] = *values[starts[lane] as usize..].first_chunk().expect("a cubic axis has four nodes");
            }
            tile.blend(
                #[inline(always)]
                |lane| {
                    let ([a, b, c, d], cell) = (lines[lane], tile.cells[lane]);
                    let turned = |first: f64, middle: f64, last: f64| {
                        if cell == 0 {
                            first
                        } else if cell + 2 == tile.size {
                            last
                        } else {
                            middle
                        }
                    };
                    [turned(d, a, b), turned(a, b, c), turned(b, c, d), turned(c, d, a)]
                },
                out,
            );
        },
    );
}
