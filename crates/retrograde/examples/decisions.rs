//! Times a saved policy on a million states at once, and on one state at a time.
//!
//! `cargo run --release --example decisions -- cave.solution`

use std::hint::black_box;
use std::time::Instant;

use ndarray::{Array2, s};
use retrograde::{Scenario, Silent, Solved};

const STATES: usize = 1_000_000;
const PATHS: usize = 1000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let solved = Solved::load(std::env::args().nth(1).ok_or("name a file from `solve --save`")?)?;
    let steps = solved.steps().ok_or("the model must have a last step")?;
    let (middle, size) = (steps.len() / 2, solved.state_names()?.len());

    // The states are those that paths are in halfway, which follow `n` and `t` in a path's row.
    let paths = solved.simulate(&Scenario { paths: Some(PATHS), keep: PATHS, ..Scenario::default() }, &Silent)?.paths;
    let halfway = paths.values.slice(s![.., middle, 2..2 + size]);
    let seen: Vec<_> = halfway.outer_iter().filter(|state| state.iter().all(|entry| entry.is_finite())).collect();
    let states = Array2::from_shape_fn((STATES, size), |(row, column)| seen[row % seen.len()][column]);

    let started = Instant::now();
    black_box(solved.decide(steps.start + middle, states.view())?);
    println!("a million states: {:.3} s", started.elapsed().as_secs_f64());

    let (started, count) = (Instant::now(), STATES / 100);
    for row in 0..count {
        black_box(solved.decide(steps.start + middle, states.slice(s![row..=row, ..]))?);
    }
    println!("one state: {:.1} µs", 1e6 * started.elapsed().as_secs_f64() / count as f64);
    Ok(())
}
