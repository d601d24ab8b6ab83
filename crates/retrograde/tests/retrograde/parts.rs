//! Models that are sums of independent parts.

use std::sync::Arc;

use retrograde::core_types::Part;
use retrograde::{ModelFile, Settings, Silent, solve};

use crate::common::{answer, assert_solved, problem};

/// A regulator and an inventory, with their rows interleaved, a weighted sum of costs, and a state that nothing steers.
fn pair(link: &str) -> String {
    let [constraint, cost, next, shock] =
        ["constraint", "cost", "next", "shock"].map(|tie| link.strip_prefix(tie).unwrap_or(""));
    format!(
        "
        kind = 'control'
        objective = 'minimize'
        steps = 3
        discount = 0.9
        constraints = ['stock + order <= 4 {constraint}']
        noise = {{ demand.law = 'poisson(1 {shock})', w.law = 'normal(0, 0.5)', weather.law = 'uniform(0, 2)' }}
        state.stock = {{ initial = 0, range = [0, 4], integer = true, next = 'max(stock + order - demand, 0)' }}
        state.rent = {{ initial = 1, next = 'weather' }}
        state.x = {{ initial = 1, next = 'x + push + w {next}' }}
        control = {{ push = {{}}, order.values = [0, 1, 2] }}
        payoff.running = '(1 + n)*(push^2 + order - (x^2 + 6*max(demand - stock - order, 0))/(-2)) + rent {cost}'
        payoff.terminal = '2*(x^2 - stock) + 7'
        "
    )
}

#[test]
fn parts_add_up_to_the_whole() {
    let parts = Part::all(problem(&pair("")).as_ref()).unwrap();
    assert_eq!(
        Vec::from_iter(parts.iter().map(|part| (&part.controls[..], &part.states[..]))),
        [(&[0][..], &[1, 2][..]), (&[1], &[0])]
    );
    assert_solved(&answer(&pair(""), "method=qknn-by-parts"), answer(&pair(""), "method=qknn").value);
}

#[test]
fn any_tie_keeps_a_model_whole() {
    for link in ["constraint + push", "cost + x*stock", "cost + abs(x + order)", "next + demand", "shock + abs(x)"] {
        assert!(Part::all(problem(&pair(link)).as_ref()).is_none(), "{link}");
    }
}

#[test]
fn ten_storages_are_worth_ten_times_one() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/models/ten-storages.toml");
    let problem = ModelFile::open(path, &[]).unwrap().compile().unwrap();
    let solution = solve(Arc::new(problem), &Settings::default(), &Silent).unwrap();
    assert_eq!(solution.method, "qknn-by-parts");
    assert_solved(&solution.answer, 10.0 * 0.6917255);
}
