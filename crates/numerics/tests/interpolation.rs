//! Interpolation on grids, against polynomials and convergence rates.

use std::sync::Arc;

use proptest::prelude::*;
use retrograde_numerics::{Axis, Block, Grid, Location, Order, WALL};

fn uneven(size: usize, order: Order) -> Arc<Axis> {
    Arc::new(Axis::new((0..size).map(|node| (1.5 * node as f64 / (size - 1) as f64).sinh()).collect(), order))
}

fn read(grid: &Grid, f: impl Fn(&[f64]) -> f64, point: &[f64]) -> f64 {
    let nodes = grid.points(0, grid.size());
    let values: Vec<_> = (0..grid.size()).map(|node| f(&nodes.lane(node))).collect();
    let (mut plain, mut pinned) = ([0.0], [0.0]);
    grid.interpolate(&values, point, &mut plain);
    grid.interpolate_pinned(&values, &grid.pin(&Block::repeated(&point[..1], 1)), &[0], &point[1..], &mut pinned);
    assert_eq!(plain, pinned);
    plain[0]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn cubics_are_reproduced_in_any_dimension(point in prop::collection::vec(0.0..2.12, 1..5)) {
        let grid = Grid::new(vec![uneven(7, Order::Cubic); point.len()]);
        let f = |x: &[f64]| x.iter().map(|x| (x + 3.0).powi(3)).product::<f64>();
        prop_assert!((read(&grid, f, &point) / f(&point) - 1.0).abs() < 1e-9);
    }

    #[test]
    fn a_jump_does_not_ring(x in 0.0..2.12, jump in 0.3..1.5) {
        let value = read(&Grid::new(vec![uneven(20, Order::Cubic)]), |x| f64::from(x[0] > jump), &[x]);
        prop_assert!((-1e-12..=1.0 + 1e-12).contains(&value));
    }

    #[test]
    fn linear_weights_match_the_blend_where_no_limit_binds(x in 0.0..2.12) {
        let axis = uneven(12, Order::Cubic);
        if let Location::Between(stencil) = axis.locate(x) {
            let values = stencil.taps().map(|tap| [axis.nodes()[tap].exp()]);
            let linear: f64 = stencil.weights().iter().zip(values).map(|(weight, [value])| weight * value).sum();
            prop_assert!((linear - stencil.blend(&values)[0]).abs() < 1e-12);
        }
    }
}

#[test]
fn errors_fall_at_the_stated_orders() {
    for (order, rate) in [(Order::Nearest, 1.0), (Order::Linear, 2.0), (Order::Cubic, 4.0)] {
        let error = |size| {
            let grid = Grid::new(vec![uneven(size, order)]);
            let places = (0..500).map(|index| 0.00423 * f64::from(index));
            places.map(|x| (read(&grid, |x| x[0].exp(), &[x]) - x.exp()).abs()).sum::<f64>()
        };
        assert!(((error(33) / error(65)).log2() - rate).abs() < 0.25, "{order:?}");
    }
}

#[test]
fn extrapolation_is_exact_downhill_and_cautious_uphill() {
    let grid = Grid::new(vec![uneven(9, Order::Cubic)]);
    assert!((read(&grid, |x| -x[0] * x[0], &[50.0]) + 2500.0).abs() < 1e-8);
    assert!((read(&grid, |x| x[0], &[3.0]) - 3.0).abs() < 1e-12);
    assert!(read(&grid, |x| x[0] * x[0], &[50.0]) < 20.0);
}

#[test]
fn a_wall_fills_its_own_cells_only() {
    let grid = Grid::new(vec![Arc::new(Axis::new((0..6).map(f64::from).collect(), Order::Cubic))]);
    let f = |x: &[f64]| if x[0] < 2.0 || x[0] > 3.0 { -1e200 } else { x[0] };
    assert_eq!(read(&grid, f, &[2.5]), 2.5);
    assert!(read(&grid, f, &[3.01]) < -WALL && read(&grid, f, &[9.0]) < -WALL);
}
