//! Solved models: saving, asking, simulating and differentiating them.

mod act;
mod files;
mod history;
mod sensitivity;
mod simulate;

use std::path::Path;

use retrograde::numerics::Distribution;
use retrograde::{Extras, ModelFile, Settings, Silent, Solved};

use crate::common::settings;

/// A European call, as a stopping model.
const CALL: &str = r#"
kind = "stopping"
steps = 4
horizon = 1
discount = "exp(-rate*dt)"
parameters = { spot = 100, strike = 105, rate = 0.05, half_volatility = 0.1, volatility = "2*half_volatility" }
noise.dW.law = "brownian"
state.price = { initial = "spot", next = "price*exp((rate - volatility^2/2)*dt + volatility*dW)" }
payoff = { stop = "max(price - strike, 0)", allowed = "n == steps" }
"#;

/// The same call as a BSDE.
const CALL_BSDE: &str = r#"
kind = "bsde"
steps = 50
horizon = 1
parameters = { spot = 100, strike = 105, rate = 0.05, volatility = 0.2 }
define.forward = "price*exp(rate*(horizon - t))"
noise.dW.law = "brownian"
state.price = { initial = "spot", next = "price*exp((rate - volatility^2/2)*dt + volatility*dW)" }
payoff = { terminal = "max(price - strike, 0)", driver = "-rate*y" }
"#;

/// A store of whole units, whose price is a forward curve times a factor.
const STORE: &str = r#"
kind = "control"
objective = "maximize"
steps = 5
parameters = { curve = [10, 9, 11, 13, 10], capacity = 2, fee = 0.1 }
define.price = "curve[n]*exp(factor)"
noise.shock.law = "normal(0, 0.15)"
state.factor = { initial = 0, next = "0.6*factor + shock" }
state.stock = { initial = 0, integer = true, range = [0, "capacity"], next = "stock + flow" }
control.flow.values = [-1, 0, 1]
payoff.running = "-flow*price - fee*abs(flow)"
"#;

/// A queue that is served for free, so it is a birth-death chain whose law is in proportion to (3/7)^k.
const QUEUE: &str = r#"
kind = "stationary"
objective = "minimize"
parameters = { up = 0.3, discount_factor = 1 }
discount = "discount_factor"
noise.arrives.law = "bernoulli(up)"
state.queue = { initial = 0, range = [0, 4], integer = true, next = "clamp(queue + if(arrives, 1, -serve), 0, 4)" }
control.serve.values = [0, 1]
payoff.running = "queue"
"#;

/// Black and Scholes's value of the call, its delta, vega and rho, and its slopes in the strike and in the time left.
fn black_scholes(spot: f64, time: f64) -> [f64; 6] {
    let (strike, rate, volatility, normal) = (105.0, 0.05, 0.2, Distribution::STANDARD_NORMAL);
    let (spread, discount) = (volatility * f64::sqrt(time), f64::exp(-rate * time));
    let high = (spot / strike / discount).ln() / spread + spread / 2.0;
    let (delta, paid) = (normal.cdf(high), discount * normal.cdf(high - spread));
    let vega = spot * (-high * high / 2.0).exp() * (time / std::f64::consts::TAU).sqrt();
    [
        spot * delta - strike * paid,
        delta,
        vega,
        strike * time * paid,
        -paid,
        vega * volatility / (2.0 * time) + rate * strike * paid,
    ]
}

#[track_caller]
fn file(text: &str, overrides: &[&str]) -> ModelFile {
    let overrides: Vec<_> = overrides.iter().map(|text| text.parse().unwrap()).collect();
    let file = if text.contains('=') {
        ModelFile::parse(text, "model.toml", Path::new(""), &overrides)
    } else {
        ModelFile::open(text, &overrides)
    };
    file.unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn solve(file: ModelFile, settings: &Settings) -> Solved {
    Solved::new(file, settings, &Extras::default(), &Silent).unwrap_or_else(|error| panic!("{error}"))
}

/// Solves a text or a built-in model, and takes the solution through its file.
#[track_caller]
fn solved(text: &str, overrides: &[&str], options: &str) -> Solved {
    Solved::from_bytes(&solve(file(text, overrides), &settings(options)).to_bytes().unwrap()).unwrap()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} to within {tolerance}");
}

#[track_caller]
fn assert_refused<T>(result: Result<T, retrograde::Error>, words: &str) {
    match result {
        Err(retrograde::Error::Input(error)) => assert!(error.to_string().contains(words), "no `{words}` in {error}"),
        Err(error) => panic!("{error}"),
        Ok(_) => panic!("nothing was said of `{words}`"),
    }
}
