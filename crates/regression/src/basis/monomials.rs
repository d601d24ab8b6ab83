//! Chooses monomials: low degrees and early features first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use serde::{Deserialize, Serialize};

use super::Design;

/// No basis has more monomials than this, as a regression's cost grows with their square.
const MOST_MONOMIALS: usize = 1500;

/// An earlier row of the basis times one feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Monomial {
    /// Row 0 is the constant, and the monomials follow it in order.
    pub parent: usize,
    pub factor: usize,
    pub has_first_feature: bool,
}

/// Every feature, and the cheapest products that the design allows. A factor costs more the later its feature.
pub(super) fn simplest(features: usize, design: &Design, has_spline: bool) -> Vec<Monomial> {
    let price = |feature: usize| (1000.0 * (1.0 + 0.45 * (feature.max(1) as f64).ln())) as u32;
    let child = |parent, factor| Monomial { parent, factor, has_first_feature: factor == 0 };
    // A spline does the work of the first feature and its powers.
    let mut waiting: BinaryHeap<_> =
        (usize::from(has_spline)..features).map(|factor| Reverse((price(factor), 1, child(0, factor)))).collect();
    let (mut chosen, mut room) = (Vec::new(), design.monomials.min(MOST_MONOMIALS));
    while let Some(Reverse((cost, degree, monomial))) = waiting.pop() {
        if degree > 1 && room == 0 {
            continue;
        }
        room -= usize::from(degree > 1);
        chosen.push(monomial);
        // Factors never rise, so each product is reached once.
        if degree < design.degree && room > 0 {
            let parent = chosen.len();
            waiting.extend(
                (0..=monomial.factor).map(|factor| Reverse((cost + price(factor), degree + 1, child(parent, factor)))),
            );
        }
    }
    chosen
}
