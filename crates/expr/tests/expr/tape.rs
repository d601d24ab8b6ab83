//! Buffers, tiles and threads.

use ndarray::array;
use retrograde_expr::{Tape, TapeError};

use crate::executors::read;

fn compile(uniform: &[&str], varying: &[&str], outputs: &[&str]) -> Result<Tape<f64>, TapeError> {
    let [uniform, varying, outputs] =
        [uniform, varying, outputs].map(|texts| Vec::from_iter(texts.iter().map(|t| read(t))));
    Tape::compile(&uniform, &varying, &outputs)
}

#[test]
fn rows_run_across_buffers() {
    let tape = compile(&["y", "w"], &["x", "i", "v"], &["7", "w[1]", "x", "x*y", "x*y", "v[1:] + x*y"]).unwrap();
    let (mut first, mut second) = ([0.0; 4], [0.0; 10]);
    let varying: [&[f64]; 3] = [&[1.0, 2.0, 0.0, 0.0], &[], &[0.0, 0.0, 0.1, 0.2, 0.3, 0.4]];
    tape.run(2, &[10.0, 4.0, 5.0, 6.0], &varying, &mut [&mut first, &mut [], &mut second]);
    assert_eq!(first, [7.0, 7.0, 5.0, 5.0]);
    assert_eq!(second, [1.0, 2.0, 10.0, 20.0, 10.0, 20.0, 10.1, 20.2, 10.3, 20.4]);
    tape.run(0, &[], &[], &mut []);
}

#[test]
fn a_lane_depends_on_nothing_but_its_inputs() {
    let output = "[exp(x)*sin(x*1e9) + abs(x)^y, (v*x)[mod(floor(9*x), 3)] - log(x*x + 1)]";
    let tape = compile(&["v"], &["x", "y"], &[output]).unwrap();
    let (lanes, uniform) = (40_003, [1.0, 2.0, 3.0]);
    let inputs: Vec<f64> = (0..2 * lanes).map(|k| 3.0 * (k as f64).sin()).collect();
    let (mut serial, mut parallel) = (vec![0.0; 2 * lanes], vec![0.0; 2 * lanes]);
    tape.run(lanes, &uniform, &[&inputs], &mut [&mut serial]);
    tape.run_parallel(lanes, &uniform, &[&inputs], &mut [&mut parallel]);
    assert!(serial == parallel);
    for lane in (0..lanes).step_by(7) {
        let mut alone = [0.0; 2];
        tape.run(1, &uniform, &[&[inputs[lane], inputs[lanes + lane]]], &mut [&mut alone]);
        assert_eq!(alone, [serial[lane], serial[lanes + lane]]);
    }
}

#[test]
fn arrays_may_have_any_layout() {
    let tape = compile(&[], &["x", "y"], &["x - y"]).unwrap();
    assert_eq!(tape.run_array(&[], array![[5.0, 1.0], [7.0, 2.0], [9.0, 3.0]].t()), array![[4.0, 5.0, 6.0]]);
}

#[test]
fn work_is_shared_and_fused() {
    assert_eq!(compile(&["y"], &["x"], &["exp(y)*x^2 + x"]).unwrap().len(), 3);
}

#[test]
fn wrong_inputs_are_refused() {
    assert_eq!(compile(&[], &["x"], &["x + y"]).unwrap_err(), TapeError::Unbound("y".into()));
    assert_eq!(compile(&["x"], &["x"], &[]).unwrap_err(), TapeError::RepeatedInput("x".into()));
    assert_eq!(compile(&[], &["x + 1"], &[]).unwrap_err(), TapeError::NotAVariable("x + 1".into()));
}

#[test]
#[should_panic(expected = "must hold 2 rows of 2 lanes")]
fn a_partial_row_is_refused() {
    compile(&[], &["x", "y"], &["x"]).unwrap().run(2, &[], &[&[0.0; 3]], &mut [&mut [0.0; 2]]);
}
