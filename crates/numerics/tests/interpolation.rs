//! Interpolation on grids, against polynomials and convergence rates.

use std::sync::Arc;

use proptest::prelude::*;
use retrograde_numerics::{Axis, Beyond, Block, Grid, Order, WALL};

fn uneven(size: usize, order: Order) -> Arc<Axis> {
    Arc::new(Axis::new((0..size).map(|node| (1.5 * node as f64 / (size - 1) as f64).sinh()).collect(), order))
}

fn read(grid: &Grid, f: impl Fn(&[f64]) -> f64, point: &[f64]) -> f64 {
    let nodes = grid.points(0, grid.size());
    let values: Vec<_> = (0..grid.size()).map(|node| f(&nodes.lane(node))).collect();
    // A lane's result must not depend on its company, which here spans several tiles and leaves the grid.
    let mut crowd = Block::repeated(point, 150);
    (0..point.len()).for_each(|row| crowd.row_mut(row)[140..].fill(-1.0));
    let (mut alone, mut together) = ([0.0], [0.0; 150]);
    grid.interpolate(&values, point, &mut alone);
    grid.interpolate(&values, crowd.as_slice(), &mut together);
    assert_eq!([alone[0]; 2], [together[3], together[130]]);
    alone[0]
}

#[test]
fn offsets_stand_for_leading_axes() {
    let grid = Grid::new(vec![uneven(5, Order::Cubic), uneven(6, Order::Cubic)]);
    let (values, node): (Vec<_>, _) = ((0..30).map(|node| f64::from(node).sin()).collect(), grid.axes()[0].nodes()[3]);
    let offsets = grid.offsets(&Block::repeated(&[node], 1)).unwrap();
    let (mut whole, mut partial) = ([0.0], [0.0]);
    grid.interpolate(&values, &[node, 0.7], &mut whole);
    grid.interpolate_from(&values, |lane| offsets[lane], &[0.7], &mut partial);
    assert_eq!(whole, partial);
    assert_eq!(grid.offsets(&Block::repeated(&[node + 0.01], 1)), None);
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
        let linear: f64 = axis.weights(&[x], Beyond::Line)[0].iter().map(|&(node, weight)| weight * axis.nodes()[node as usize].exp()).sum();
        prop_assert!((linear - read(&Grid::new(vec![axis]), |x| x[0].exp(), &[x])).abs() < 1e-12);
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
