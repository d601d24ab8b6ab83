//! Order statistics as expressions.

use retrograde_expr::Expr;

/// Up to this many values are all kept.
const KEPT_WHOLE: usize = 12;

/// Beyond this rank, values are too far behind to matter one by one.
const LAST_RANK: usize = 24;

/// `values` from the greatest down, by Batcher's odd-even merge network. A tape computes only the ranks that are used.
pub(super) fn descending(values: &[Expr]) -> Vec<Expr> {
    let (mut values, count) = (values.to_vec(), values.len());
    let mut run = 1;
    while run < count {
        let mut gap = run;
        while gap > 0 {
            for start in (gap % run..count - gap).step_by(2 * gap) {
                for high in
                    (start..(start + gap).min(count - gap)).filter(|at| at / (2 * run) == (at + gap) / (2 * run))
                {
                    let low = high + gap;
                    (values[high], values[low]) = (values[high].max(&values[low]), values[high].min(&values[low]));
                }
            }
            gap /= 2;
        }
        run *= 2;
    }
    values
}

/// The leading ranks, and then ever fewer, as neighbours in a crowd differ little.
pub(super) fn thinned(ranked: &[Expr]) -> Vec<Expr> {
    if ranked.len() <= KEPT_WHOLE {
        return ranked.to_vec();
    }
    let ranks = std::iter::successors(Some(0), |rank| Some(rank + 1 + rank / 5));
    ranks.take_while(|&rank| rank < ranked.len().min(LAST_RANK)).map(|rank| ranked[rank].clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_network_sorts_any_number_of_values() {
        for (count, stride) in (0..40).flat_map(|count| [7, 12, 29, 40].map(|stride| (count, stride))) {
            let mut numbers: Vec<_> = (1..=count).map(|index| f64::from(index * stride % 41)).collect();
            let sorted = descending(&numbers.iter().map(|&number| Expr::scalar(number)).collect::<Vec<_>>());
            numbers.sort_by(|a, b| b.total_cmp(a));
            assert_eq!(sorted.iter().filter_map(Expr::as_scalar).collect::<Vec<_>>(), numbers);
        }
    }
}
