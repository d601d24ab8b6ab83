//! The file of a saved solution.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ndarray::{Array2, Axis, array, s};
use retrograde::core_types::Saved;
use retrograde::core_types::saved::{Reader, Restored};
use retrograde::{Answer, Block, ModelFile, Policy, Readers, Scenario, Silent, Solution, Solved, Tolerance};
use serde_json::{Value, json};

use super::*;

const SAVER: &str = r#"
kind = "control"
objective = "maximize"
steps = 2
constraints = ["wealth >= spend"]
noise.income.law = "uniform(0.5, 1)"
state.wealth = { initial = 1, next = "wealth - spend + income" }
control.spend.range = [0, 2]
payoff = { running = "sqrt(spend + 0.1)", terminal = "0.4*wealth" }
"#;

const REGULATOR: &str = r#"
kind = "stationary"
objective = "minimize"
discount = 0.7
noise.shock.law = "normal(0, 0.3)"
state.x = { initial = 1, next = "0.8*x + push + shock" }
control.push.range = [-2, 2]
payoff.running = "x^2 + push^2"
"#;

const TWO_SAVERS: &str = r#"
kind = "control"
objective = "maximize"
steps = 2
noise = { rent.law = "uniform(0.5, 1)", wage.law = "uniform(0, 2)" }
state = { mine = { initial = 1, next = "mine - eat + rent" }, yours = { initial = 2, next = "yours - drink + wage" } }
control = { eat.range = [0, 1], drink.range = [0, 1] }
payoff = { running = "sqrt(eat + 0.1) + sqrt(drink + 0.1)", terminal = "-0.1*(mine - 3)^2 - 0.2*(yours - 3)^2" }
"#;

const BOOK: &str = r#"
kind = "market-making"
horizon = 2
book = { levels = 1, beyond = 1, capacity = 1 }
maker.inventory_limit = 1
ask = { market = 5, limit = 9, cancel = "ask" }
bid = { market = 4, limit = 9, cancel = "bid" }
"#;

/// A name, a model, its overrides and options. Those that are named have a file in `tests/solutions`.
const CASES: &[(&str, &str, &[&str], &str)] = &[
    ("grid-policy", STORE, &[], "method=qknn points=8"),
    ("grid-policy-scattered", SAVER, &[], "method=qknn grid=scattered points=24"),
    ("grid-policies-by-parts", TWO_SAVERS, &[], "method=qknn-by-parts points=8"),
    ("regression-control", STORE, &["steps=3"], "method=regress-now paths=256 bound=false"),
    ("regression-later", SAVER, &[], "method=regress-later paths=128 bound=false"),
    ("regression-randomized", SAVER, &[], "method=control-randomization paths=256 bound=false"),
    ("regression-stopping", "vanilla-option", &["steps=3"], "method=regress-now paths=500 bound=false"),
    ("network-policy", SAVER, &[], "method=hybrid-now width=4 iterations=20"),
    ("network-classifier", STORE, &["steps=3", "capacity=6"], "method=classif-pi width=4 iterations=20"),
    ("network-stopping", "vanilla-option", &["steps=3"], "method=rdbdp width=4 iterations=20 paths=256 bound=false"),
    ("table-policy", QUEUE, &[], "method=policy-iteration"),
    ("greedy-surface", REGULATOR, &[], "method=value-iteration"),
    ("greedy-linear", REGULATOR, &[], "method=td-policy-iteration rounds=1"),
    ("grid-field", CALL_BSDE, &[], "method=backward-grid steps=8"),
    ("network-field", CALL_BSDE, &[], "method=dbdp1 steps=2 width=4 iterations=20 paths=256"),
    ("regression-field", CALL_BSDE, &["steps=3"], "method=regress-now paths=500"),
    ("feedback", "lqr", &[], ""),
    ("jump-table", BOOK, &[], "method=qknn points=24"),
    ("jump-networks", BOOK, &[], "method=fitted-policy-iteration width=4"),
    ("", BOOK, &[], "method=value-iteration"),
    ("", "systemic-risk", &["steps=4"], ""),
    ("", "gas-storage", &["steps=4"], "method=qknn fast-paths=false projection=linear points=8"),
    ("", SAVER, &[], "method=nn-cont-pi width=4 iterations=10"),
    ("", SAVER, &[], "method=hybrid-later-q width=4 iterations=10"),
    ("", SAVER, &[], "method=direct-policy width=4 iterations=10"),
    ("", SAVER, &[], "method=actor-critic width=4 iterations=10"),
    ("", STORE, &[], "method=classif-hybrid width=4 iterations=10"),
    ("", CALL_BSDE, &[], "method=dbdp2 steps=2 width=4 iterations=10 paths=256"),
    ("", CALL_BSDE, &[], "method=multistep steps=2 width=4 iterations=10 paths=256"),
    ("", CALL_BSDE, &[], "method=deep-bsde steps=2 width=4 iterations=10 paths=256"),
];

fn solve_case(&(_, model, overrides, options): &(&str, &str, &[&str], &str)) -> Solved {
    solve(file(model, overrides), &Settings { tolerance: Tolerance::Relative(0.2), ..settings(options) })
}

/// The states that some paths are in at step 1.
fn probes(solved: &Solved, count: usize) -> Array2<f64> {
    let steps = (solved.steps().is_none() && solved.file().plant().is_none()).then_some(2);
    let paths = solved
        .simulate(&Scenario { paths: Some(count), keep: count, steps, ..Scenario::default() }, &Silent)
        .unwrap()
        .paths;
    paths.values.slice(s![.., 1, 2..2 + solved.state_names().unwrap().len()]).to_owned()
}

/// A row for each state: its controls, then its value.
fn answers(solved: &Solved, states: &Array2<f64>) -> Array2<f64> {
    let values = solved.value(1, states.view()).unwrap().insert_axis(Axis(1));
    ndarray::concatenate![Axis(1), solved.decide(1, states.view()).unwrap(), values]
}

#[test]
fn every_method_decides_exactly_as_before() {
    for case in CASES {
        let before = solve_case(case);
        let (bytes, states) = (before.to_bytes().unwrap(), probes(&before, 100));
        let after = Solved::from_bytes(&bytes).unwrap_or_else(|error| panic!("{error} for {case:?}"));
        assert_eq!(answers(&before, &states), answers(&after, &states), "{case:?}");
        assert_eq!((before.figures(), before.region(1).unwrap()), (after.figures(), after.region(1).unwrap()));
        assert!(after.to_bytes().unwrap() == bytes, "{case:?}");
    }
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/solutions").join(name)
}

fn recorded() -> Value {
    serde_json::from_slice(&std::fs::read(fixture("answers.json")).unwrap()).unwrap()
}

#[test]
#[ignore = "adds a sample for each case that has none; a released sample is never written again"]
fn write_samples() {
    let mut all = recorded();
    for case in CASES.iter().filter(|case| !case.0.is_empty() && !fixture(&format!("{}.v1", case.0)).exists()) {
        let solved = solve_case(case);
        let (states, rows) = (probes(&solved, 4), |table: &Array2<f64>| {
            json!(table.rows().into_iter().map(|row| row.to_vec()).collect::<Vec<_>>())
        });
        all[case.0] = json!({ "states": rows(&states), "answers": rows(&answers(&solved, &states)), "value": solved.figures().value });
        solved.save(fixture(&format!("{}.v1", case.0))).unwrap();
    }
    let lines: Vec<_> = all.as_object().unwrap().iter().map(|(name, own)| format!("\"{name}\": {own}")).collect();
    std::fs::write(fixture("answers.json"), format!("{{\n{}\n}}\n", lines.join(",\n"))).unwrap();
}

#[test]
fn samples_of_version_1_still_give_their_answers() {
    let (readers, mut seen) = (Readers::default(), BTreeSet::new());
    for (name, expected) in recorded().as_object().unwrap() {
        let solved = Solved::load(fixture(&format!("{name}.v1"))).unwrap_or_else(|error| panic!("{error}"));
        let table = |key: &str| {
            let rows: Vec<Vec<f64>> = serde_json::from_value(expected[key].clone()).unwrap();
            Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
        };
        // Processors round differently, and networks do so in single precision.
        for (found, expected) in answers(&solved, &table("states")).iter().zip(table("answers")) {
            assert!((found - expected).abs() <= 1e-4 * (1.0 + expected.abs()), "{name}: {found} is not {expected}");
        }
        assert_near(solved.figures().value, expected["value"].as_f64().unwrap(), 1e-12);
        let saved = solved.surface().map_or_else(|| solved.policy().unwrap().save(), |surface| surface.field().save());
        seen.extend(saved.map(|saved| saved.form));
    }
    let forms =
        readers.policies.iter().map(|reader| reader.form).chain(readers.fields.iter().map(|reader| reader.form));
    let unsampled: Vec<_> = forms.filter(|form| !seen.contains(*form)).collect();
    assert!(unsampled.is_empty(), "{unsampled:?}");
}

#[test]
fn a_damaged_or_newer_file_is_refused() {
    let bytes = std::fs::read(fixture("grid-policy.v1")).unwrap();
    let changed = |at: usize, byte: u8| [&bytes[..at], &[byte], &bytes[at + 1..]].concat();
    assert_refused(Solved::from_bytes(STORE.as_bytes()), "not a saved solution");
    assert_refused(Solved::from_bytes(&changed(20, 2)), "format 2, from a newer retrograde");
    assert_refused(Solved::from_bytes(&changed(999, !bytes[999])), "checksum");
    assert_refused(Solved::from_bytes(&[&bytes[..], b"\n"].concat()), "past its end");
    for length in [20, 30, 36, bytes.len() - 1] {
        assert_refused(Solved::from_bytes(&bytes[..length]), "cut short");
    }
}

#[test]
fn it_holds_the_numbers_that_it_used_and_nothing_else_of_the_disk() {
    let folder = tempfile::Builder::new().prefix("private-folder").tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    std::fs::write(path("curve.csv"), "price,client\n10,Acme\n9,Acme\n11,Acme\n13,Acme\n10,Acme\n").unwrap();
    std::fs::write(
        path("store.toml"),
        STORE.replace("[10, 9, 11, 13, 10]", r#"{ csv = "curve.csv", column = "price" }"#),
    )
    .unwrap();
    let before = solve(
        ModelFile::open(path("store.toml"), &["fee=0.2".parse().unwrap()]).unwrap().starting_at(1).unwrap(),
        &settings(""),
    );
    let bytes = before.to_bytes().unwrap();
    drop(folder);

    let (after, text) = (Solved::from_bytes(&bytes).unwrap(), String::from_utf8_lossy(&bytes));
    assert!(!text.contains("Acme") && !text.contains("private-folder"));
    assert_eq!(after.steps(), Some(1..5));
    let scenario = Scenario { overrides: vec!["capacity=1".parse().unwrap()], paths: Some(50), ..Scenario::default() };
    assert_eq!(
        after.simulate(&scenario, &Silent).unwrap().payoffs,
        before.simulate(&scenario, &Silent).unwrap().payoffs
    );
    assert_eq!(after.file().parameter("fee").unwrap().as_scalar(), Some(0.2));
}

#[test]
fn a_failed_write_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kept");
    std::fs::write(&path, "old").unwrap();
    let half = |file: &mut dyn std::io::Write| {
        file.write_all(&[0; 100_000]).map_or(Ok(()), |()| Err(retrograde::Error::input("midway")))
    };
    assert_refused(retrograde::write_atomically(&path, half), "midway");
    assert_eq!((std::fs::read(&path).unwrap(), std::fs::read_dir(&folder).unwrap().count()), (b"old".to_vec(), 1));
}

/// Buys or sells this much whatever happens, and can be saved if it has a form.
struct Steady(f64, Option<&'static str>);

impl Policy for Steady {
    fn decide(&self, _: usize, states: &Block) -> Block {
        Block::filled(1, states.lanes(), self.0)
    }

    fn save(&self) -> Option<Saved> {
        Saved::new(self.1?, &self.0)
    }
}

#[test]
fn a_solver_from_outside_takes_part_or_is_told_why_not() {
    let solution = retrograde::solve(Arc::new(file(STORE, &[]).compile().unwrap()), &settings(""), &Silent).unwrap();
    let with = |policy: Steady| {
        let answer = Answer { policy: Arc::new(policy), value_function: None, ..solution.answer.clone() };
        Solved::from_solution(file(STORE, &[]), Solution { method: "steady", answer, ..solution.clone() }, 0).unwrap()
    };
    assert_refused(with(Steady(1.0, None)).to_bytes(), "`steady` gave a policy that cannot be saved");

    let (bytes, mut readers) = (with(Steady(1.0, Some("steady"))).to_bytes().unwrap(), Readers::default());
    assert_refused(Solved::from_bytes(&bytes), "unknown form `steady`");
    let restore =
        |saved: &Saved, _: &_| Ok(Restored { policy: Arc::new(Steady(saved.read()?, None)), value_function: None });
    readers.policies.push(Reader { form: "steady", restore });
    assert_eq!(readers.read(&bytes, "it").unwrap().decide(0, array![[0.0, 0.0]].view()).unwrap(), array![[1.0]]);
}
