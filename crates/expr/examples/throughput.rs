//! Prints the nanoseconds that one run of a few small tapes takes, by number of lanes.

use std::hint::black_box;
use std::time::Instant;

use retrograde_expr::{Expr, Shape, Tape, parse};

const FORMULAS: &[&str] = &[
    "x + y",
    "-y*x - 0.01*x + 2*x*max(4 - y, 0) + if(x > p, (x - y)^2, p*y)",
    "exp(x)",
    "log(x)",
    "sin(x)",
    "tanh(x)",
    "x^p",
    "mod(x, p)",
    "normcdf(x)",
    "arange(9)[floor(x)]",
    "interp(x, arange(9), sqrt(arange(9)))",
];
const LANES: [usize; 6] = [1, 8, 21, 32, 64, 256];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut variables = Vec::from(["p", "x", "y"].map(|name| Expr::variable(name, Shape::Scalar)));
    println!("{} instructions", LANES.map(|lanes| format!("{lanes:6}")).concat());
    for formula in FORMULAS {
        let output = parse(formula, &mut variables)?;
        let tape = Tape::<f64>::compile(&variables[..1], &variables[1..], &[output])?;
        let times = LANES.map(|lanes| format!("{:6.0}", nanoseconds(&tape, lanes))).concat();
        println!("{times} {:3}  {formula}", tape.len());
    }
    Ok(())
}

fn nanoseconds(tape: &Tape<f64>, lanes: usize) -> f64 {
    const RUNS: u32 = 200;
    let inputs: Vec<f64> = (0..2 * lanes).map(|k| 4.1 + 4.0 * (k as f64).sin()).collect();
    let mut outputs = vec![0.0; lanes];
    let batch = |_| {
        let start = Instant::now();
        (0..RUNS).for_each(|_| tape.run(black_box(lanes), &[1.3], &[black_box(&inputs)], &mut [&mut outputs]));
        start.elapsed().as_secs_f64() * 1e9 / f64::from(RUNS)
    };
    (0..50).map(batch).fold(f64::INFINITY, f64::min)
}
