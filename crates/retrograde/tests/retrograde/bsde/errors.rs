//! What is wrong with a BSDE is named, with its place.

use retrograde::SolveError;

use super::{open, read, try_solve};

const STATE: &str = "state.x = { initial = 0, next = \"x + dW\" }\n";

#[test]
fn a_model_without_a_continuous_meaning_is_refused() {
    let payoff = |keys: &str| format!("{STATE}payoff = {{ {keys} }}");
    for (body, underlined, says) in [
        (payoff("driver = \"-y*dt\""), "\"-y*dt\"", "length of a step"),
        (payoff("running = \"x\""), "\"x\"", "put it in `driver`"),
        (payoff("terminal = \"y\""), "\"y\"", "`y`"),
        (payoff("driver = \"dW\""), "\"dW\"", "may not use `dW`"),
        (payoff("obstacle = \"z\""), "\"z\"", "may not use `z`"),
        (payoff("driver = \"[y, z]\""), "\"[y, z]\"", "must be"),
        (format!("{}\nnoise.jump.law = \"poisson(1)\"", payoff("")), "\"poisson(1)\"", "brownian"),
        (format!("{}\nobjective = \"minimize\"", payoff("")), "\"minimize\"", "no `objective`"),
        (format!("{}\ndefine.y = 1", payoff("")), "y", "reserved"),
        ("state.x = { initial = 0, next = \"0.9*x + dW\" }\npayoff = {}".into(), "\"0.9*x + dW\"", "no length"),
    ] {
        let error = read(&body).unwrap_err();
        assert!(error.underlined() == Some(underlined) && error.to_string().contains(says), "{error}");
    }
}

#[test]
fn a_key_that_is_not_a_number_along_paths_is_named() {
    for (keys, place) in [("terminal = \"log(x)\"", "payoff.terminal"), ("driver = \"sqrt(x + 1)\"", "payoff.driver")] {
        for method in ["backward-grid", "multistep", "dbdp1", "deep-bsde"] {
            let problem = read(&format!("{STATE}payoff = {{ {keys} }}")).unwrap();
            match try_solve(problem, &format!("method={method}"), 0.01) {
                Err(SolveError::Problem(fault)) => assert_eq!(fault.place.unwrap().0, place),
                other => panic!("{method} on {keys}: {other:?}"),
            }
        }
    }
}

#[test]
fn a_method_or_an_option_that_does_not_fit_is_refused() {
    for (model, options, says) in [
        ("cosine", "method=qknn", "another kind of model"),
        ("cosine", "method=backward-grid", "at most 2 states"),
        ("cosine", "method=rdbdp", "no obstacle"),
        ("american-put", "method=dbdp1", "use `rdbdp`"),
        ("cosine", "width=0", "from 1 to 512"),
        ("hjb-bsde", "paths=16000000", "memory"),
    ] {
        let error = try_solve(open(model), options, 0.01).unwrap_err().to_string();
        assert!(error.contains(says), "{error}");
    }
}
