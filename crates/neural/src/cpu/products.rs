//! Matrix products with samples as columns, tiled to keep their sums in registers.

use pulp::{Simd, WithSimd};

/// `target = matrix * x + addend`.
pub(super) struct Product<'a> {
    /// Row-major, before it is transposed.
    pub matrix: &'a [f32],
    pub transposed: bool,
    pub x: &'a [f32],
    /// With whether it is one number for each row, as a bias is.
    pub addend: Option<(&'a [f32], bool)>,
    pub lanes: usize,
    pub target: &'a mut [f32],
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        if S::REGISTER_COUNT >= 32 { self.panels::<S, 4>(simd) } else { self.panels::<S, 2>(simd) }
    }
}

impl Product<'_> {
    /// Takes `WIDTH` vectors of lanes at a time, so that their part of `x` stays in cache.
    #[inline(always)]
    fn panels<S: Simd, const WIDTH: usize>(&mut self, simd: S) {
        let rows = self.target.len() / self.lanes;
        for panel in 0..self.lanes / (WIDTH * S::F32_LANES) {
            let mut row = 0;
            while row < rows {
                row += match rows - row {
                    1 => self.tile::<S, 1, WIDTH>(simd, row, panel),
                    2 => self.tile::<S, 2, WIDTH>(simd, row, panel),
                    3 => self.tile::<S, 3, WIDTH>(simd, row, panel),
                    4 | 7 | 8 => self.tile::<S, 4, WIDTH>(simd, row, panel),
                    5 | 9 => self.tile::<S, 5, WIDTH>(simd, row, panel),
                    _ => self.tile::<S, 6, WIDTH>(simd, row, panel),
                };
            }
        }
    }

    #[inline(always)]
    fn tile<S: Simd, const ROWS: usize, const WIDTH: usize>(&mut self, simd: S, first: usize, panel: usize) -> usize {
        let panels = self.lanes / (WIDTH * S::F32_LANES);
        let (rows, depth) = (self.target.len() / self.lanes, self.x.len() / self.lanes);
        let mut sums = [[simd.splat_f32s(0.0); WIDTH]; ROWS];
        if let Some((addend, is_shared)) = self.addend {
            for (row, sums) in sums.iter_mut().enumerate() {
                *sums = if is_shared {
                    [simd.splat_f32s(addend[first + row]); WIDTH]
                } else {
                    S::as_simd_f32s(addend).0.as_chunks().0[(first + row) * panels + panel]
                };
            }
        }
        let x = S::as_simd_f32s(self.x).0.as_chunks::<WIDTH>().0;
        if self.transposed {
            for k in 0..depth {
                let (weights, x) = (&self.matrix[k * rows + first..][..ROWS], x[k * panels + panel]);
                for row in 0..ROWS {
                    add_multiple(simd, &mut sums[row], weights[row], x);
                }
            }
        } else {
            let mut weights = [&[][..]; ROWS];
            for (row, weights) in weights.iter_mut().enumerate() {
                *weights = &self.matrix[(first + row) * depth..][..depth];
            }
            for k in 0..depth {
                let x = x[k * panels + panel];
                for row in 0..ROWS {
                    add_multiple(simd, &mut sums[row], weights[row][k], x);
                }
            }
        }
        let target = S::as_mut_simd_f32s(self.target).0.as_chunks_mut::<WIDTH>().0;
        for (row, sums) in sums.into_iter().enumerate() {
            target[(first + row) * panels + panel] = sums;
        }
        ROWS
    }
}

#[inline(always)]
fn add_multiple<S: Simd, const WIDTH: usize>(simd: S, sums: &mut [S::f32s; WIDTH], weight: f32, x: [S::f32s; WIDTH]) {
    let weight = simd.splat_f32s(weight);
    for column in 0..WIDTH {
        sums[column] = simd.mul_add_e_f32s(weight, x[column], sums[column]);
    }
}

/// Adds the sum of each row to its total.
pub(super) struct Total<'a> {
    pub rows: &'a [f32],
    pub lanes: usize,
    pub totals: &'a mut [f32],
}

impl WithSimd for Total<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for (row, total) in self.rows.chunks_exact(self.lanes).zip(self.totals) {
            let mut sum = simd.splat_f32s(0.0);
            for &[a, b, c, d] in S::as_simd_f32s(row).0.as_chunks().0 {
                sum = simd.add_f32s(sum, simd.add_f32s(simd.add_f32s(a, b), simd.add_f32s(c, d)));
            }
            *total += simd.reduce_sum_f32s(sum);
        }
    }
}

/// `totals += left * transpose(right)`: the gradient of a layer's matrix.
pub(super) struct TotalOuter<'a> {
    pub left: &'a [f32],
    pub right: &'a [f32],
    pub lanes: usize,
    pub totals: &'a mut [f32],
}

impl WithSimd for TotalOuter<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (rows, mut row) = (self.left.len() / self.lanes, 0);
        while row < rows {
            row += match rows - row {
                4.. if S::REGISTER_COUNT >= 32 => self.band::<S, 4>(simd, row),
                3.. => self.band::<S, 3>(simd, row),
                2 => self.band::<S, 2>(simd, row),
                _ => self.band::<S, 1>(simd, row),
            };
        }
    }
}

impl TotalOuter<'_> {
    #[inline(always)]
    fn band<S: Simd, const ROWS: usize>(&mut self, simd: S, row: usize) -> usize {
        let (columns, mut column) = (self.right.len() / self.lanes, 0);
        while column < columns {
            column += match columns - column {
                4.. => self.tile::<S, ROWS, 4>(simd, row, column),
                3 => self.tile::<S, ROWS, 3>(simd, row, column),
                2 => self.tile::<S, ROWS, 2>(simd, row, column),
                _ => self.tile::<S, ROWS, 1>(simd, row, column),
            };
        }
        ROWS
    }

    #[inline(always)]
    fn tile<S: Simd, const ROWS: usize, const COLUMNS: usize>(&mut self, simd: S, row: usize, column: usize) -> usize {
        let (vectors, columns) = (self.lanes / S::F32_LANES, self.right.len() / self.lanes);
        let left = vector_rows::<S, ROWS>(self.left, row, vectors);
        let right = vector_rows::<S, COLUMNS>(self.right, column, vectors);
        let mut sums = [[simd.splat_f32s(0.0); COLUMNS]; ROWS];
        for vector in 0..vectors {
            for i in 0..ROWS {
                for j in 0..COLUMNS {
                    sums[i][j] = simd.mul_add_e_f32s(left[i][vector], right[j][vector], sums[i][j]);
                }
            }
        }
        for (i, sums) in sums.into_iter().enumerate() {
            let totals = &mut self.totals[(row + i) * columns + column..][..COLUMNS];
            for j in 0..COLUMNS {
                totals[j] += simd.reduce_sum_f32s(sums[j]);
            }
        }
        COLUMNS
    }
}

#[inline(always)]
fn vector_rows<S: Simd, const COUNT: usize>(rows: &[f32], first: usize, vectors: usize) -> [&[S::f32s]; COUNT] {
    let mut chosen = [&[][..]; COUNT];
    for (offset, row) in chosen.iter_mut().enumerate() {
        *row = &S::as_simd_f32s(rows).0[(first + offset) * vectors..][..vectors];
    }
    chosen
}
