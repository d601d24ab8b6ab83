//! Reading and writing grids.

use retrograde_numerics::Distribution;
use retrograde_quantization::Quantizer;

#[test]
fn a_grid_survives_a_round_trip_bit_for_bit() {
    for (size, points) in [(1, 1), (1, 300), (3, 10)] {
        let quantizer = Quantizer::of_copies(&Distribution::STANDARD_NORMAL, size, points, 1).unwrap();
        assert_eq!(Quantizer::read_grid(&quantizer.write_grid()), Ok(quantizer));
    }
}

#[test]
fn layout_and_rounding_are_forgiven() {
    let text = "\u{feff}\r\n0.3333\t-1 2 0.1 0.2\r\n\r\n  6.666E-1 +1 3 0.3 0.4 \r\n0 0 0 0.4 0.6\r\n\r\n";
    let grid = Quantizer::read_grid(text).unwrap();
    assert_eq!(grid.points, ndarray::array![[-1.0, 2.0], [1.0, 3.0]]);
    assert!((grid.weights[0] - 1.0 / 3.0).abs() < 1e-15);
    assert_eq!((grid.local_l2[1], grid.local_l1[1]), (0.3, 0.4));
}

#[test]
fn errors_name_the_line() {
    for (text, message) in [
        ("", "line 1: the grid is empty"),
        ("1 0 1", "line 1: a row needs"),
        ("\n1 x 1 1\n0 0 1 1", "line 2: `x` is not a finite number"),
        ("1 nan 1 1\n0 0 1 1", "line 1: `nan`"),
        ("1 0 1 1\n\n0 0 0 1 1", "line 3: expected 4 numbers"),
        ("-1 0 1 1\n0 0 1 1", "line 1: the weight is negative"),
        ("1 0 -1 1\n0 0 1 1", "line 1: a distortion is negative"),
        ("0.5 -1 1 1\n0.5 1 1 1", "line 2: the last row must hold the totals"),
        ("0 0 1 1", "line 1: there are no points"),
        ("0.5 0 1 1\n0 0 1 1", "line 2: the weights above sum to 0.5"),
    ] {
        let error = Quantizer::read_grid(text).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}
