//! Random rows: many xoshiro128++ generators (Blackman and Vigna, 2021) side by side, and Box and Muller's transform.

use std::f32::consts::PI;

use rand::Rng;
use retrograde_core_types::Stream;
use retrograde_expr::Real;
use retrograde_numerics::vectorised;

/// Generators that step together. A row is a whole number of pairs of their outputs.
const WIDTH: usize = crate::Schedule::BATCH_MULTIPLE / 2;

#[derive(Clone)]
pub(super) struct Generator([[u32; WIDTH]; 4]);

impl Generator {
    pub fn new(stream: &mut Stream) -> Self {
        Self([(); 4].map(|()| std::array::from_fn(|_| stream.next_u32())))
    }

    #[inline(always)]
    fn next(&mut self) -> [u32; WIDTH] {
        let ([a, b, c, d], mut bits) = (&mut self.0, [0; WIDTH]);
        for lane in 0..WIDTH {
            bits[lane] = a[lane].wrapping_add(d[lane]).rotate_left(7).wrapping_add(a[lane]);
            let shifted = b[lane] << 9;
            c[lane] ^= a[lane];
            d[lane] ^= b[lane];
            b[lane] ^= c[lane];
            a[lane] ^= d[lane];
            c[lane] ^= shifted;
            d[lane] = d[lane].rotate_left(11);
        }
        bits
    }

    #[inline(never)]
    pub fn fill_uniform(&mut self, rows: &mut [f32]) {
        vectorised(
            #[inline(always)]
            || {
                for piece in rows.as_chunks_mut::<WIDTH>().0 {
                    let bits = self.next();
                    for lane in 0..WIDTH {
                        piece[lane] = fraction::<23>(bits[lane]);
                    }
                }
            },
        );
    }

    #[inline(never)]
    pub fn fill_normal(&mut self, rows: &mut [f32]) {
        vectorised(
            #[inline(always)]
            || {
                for [first, second] in rows.as_chunks_mut::<WIDTH>().0.as_chunks_mut().0 {
                    let (radii, angles) = (self.next(), self.next());
                    for lane in 0..WIDTH {
                        let radius = (-2.0 * log(fraction::<31>(radii[lane]))).sqrt();
                        let (sin, cos) = half_circle(PI * (fraction::<23>(angles[lane]) - 0.5));
                        // The lowest bit, which the angle did not use, picks the half of the circle.
                        first[lane] = f32::from_bits((radius * cos).to_bits() ^ (angles[lane] << 31));
                        second[lane] = radius * sin;
                    }
                }
            },
        );
    }
}

/// The middle of one of `2^BITS` equal parts of the unit interval.
#[inline(always)]
fn fraction<const BITS: u32>(bits: u32) -> f32 {
    ((bits >> (32 - BITS)) as i32 as f32 + 0.5) * (1.0 / (1_u64 << BITS) as f32)
}

#[inline(always)]
fn log<T: Real>(x: T) -> T {
    x.log_kernel()
}

/// The sine and cosine of an angle within a quarter turn of zero, by Taylor's series.
#[inline(always)]
fn half_circle(angle: f32) -> (f32, f32) {
    let square = angle * angle;
    let (mut sin, mut cos) = (0.0_f32, 0.0_f32);
    for (odd, even) in
        [(39_916_800.0, 3_628_800.0), (362_880.0, 40_320.0), (5040.0, 720.0), (120.0, 24.0), (6.0, 2.0), (1.0, 1.0)]
    {
        sin = sin.mul_add(-square, 1.0 / odd);
        cos = cos.mul_add(-square, 1.0 / even);
    }
    (sin * angle, cos)
}
