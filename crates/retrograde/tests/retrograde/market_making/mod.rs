//! The market maker's problem, from its model file to its answer.

mod engine;
mod exact;

use std::path::Path;

use ndarray::array;
use retrograde::core_types::Watch;
use retrograde::{Extras, Figures, ModelFile, Override, Scenario, Settings, Silent, Solved, Tolerance};

use crate::common::settings;

fn overrides(sets: &str) -> Vec<Override> {
    sets.split_whitespace().map(|set| set.parse().unwrap()).collect()
}

fn small(sets: &str) -> ModelFile {
    ModelFile::parse(exact::MODEL, "book.toml", Path::new(""), &overrides(sets)).unwrap()
}

fn built_in(name: &str, sets: &str) -> ModelFile {
    ModelFile::open(name, &overrides(sets)).unwrap()
}

fn solved(file: ModelFile, options: &str, tolerance: f64) -> Solved {
    let settings = Settings { tolerance: Tolerance::Relative(tolerance), ..settings(options) };
    Solved::new(file, &settings, &Extras::default(), &Silent).unwrap_or_else(|error| panic!("{error}"))
}

/// By how many standard errors the policy beats the naive strategy.
fn lead(figures: &Figures) -> f64 {
    (figures.policy_value.unwrap() - figures.baseline_value.unwrap())
        / figures.policy_stderr.unwrap().hypot(figures.baseline_stderr.unwrap())
}

#[test]
fn qknn_and_the_default_are_within_a_hundredth_of_an_independent_exact_solution() {
    for depth in [1, 2] {
        let [best, naive] = exact::solve(depth);
        for options in ["", "method=qknn"] {
            let solved = solved(small(&format!("depth={depth}")), options, 0.01);
            let figures = solved.figures();
            let (policy, stderr) = (figures.policy_value.unwrap(), figures.policy_stderr.unwrap());
            assert!(figures.accurate && (figures.value - best).abs() <= 0.01 * best, "{best}: {figures:?}");
            assert!(policy <= best + 3.0 * stderr && policy >= 0.99 * best - 2.0 * stderr, "{best}: {figures:?}");
            assert!(
                (figures.baseline_value.unwrap() - naive).abs() < 4.0 * figures.baseline_stderr.unwrap(),
                "{naive}: {figures:?}"
            );
            if options.is_empty() {
                assert_eq!(figures.method, "value-iteration");
                assert!((figures.value - best).abs() <= figures.value_error.min(5e-4), "{best}: {figures:?}");
            }
        }
    }
}

#[test]
fn the_error_of_the_learned_value_covers_the_exact_solution() {
    let ([best, _], solved) = (exact::solve(1), solved(small(""), "method=fitted-policy-iteration width=16", 0.05));
    assert!(solved.figures().accurate && (solved.figures().value - best).abs() <= solved.figures().value_error);
}

#[test]
fn a_second_level_pays_under_asymmetric_flow() {
    let value = |depth: usize| {
        let file =
            built_in("book-asymmetric", &format!("capacity=3 beyond=3 inventory_limit=1 horizon=3 depth={depth}"));
        solved(file, "", 0.01).figures().clone()
    };
    let (one, two) = (value(1), value(2));
    assert!(two.value - two.value_error > 1.05 * (one.value + one.value_error), "{one:?}\n{two:?}");
}

#[test]
fn qknn_improves_as_its_grid_grows_and_beats_the_naive_strategy_under_queue_reactive_flow() {
    let run = |points: usize| {
        solved(built_in("book-queue-reactive", "horizon=1"), &format!("method=qknn points={points}"), 0.05)
            .figures()
            .clone()
    };
    let (coarse, fine) = (run(100), run(30_000));
    let noise = coarse.policy_stderr.unwrap().hypot(fine.policy_stderr.unwrap());
    assert!(fine.policy_value.unwrap() > coarse.policy_value.unwrap() + 3.0 * noise, "{coarse:?}\n{fine:?}");
    assert!(lead(&fine) > 5.0, "{fine:?}");
}

#[test]
fn under_hawkes_flow_the_control_variate_adds_no_bias_and_the_policy_beats_the_naive_strategy() {
    let solved = solved(built_in("book-hawkes", "horizon=3 depth=2"), "", 0.5);
    let (figures, problem) = (solved.figures(), solved.file().compile_market().unwrap());
    assert!(figures.accurate && lead(figures) > 5.0, "{figures:?}");
    let profits = problem.profits(solved.policy().unwrap().as_ref(), 10_000, 1, &Watch::default()).unwrap();
    let claims = [(figures.policy_value, figures.policy_stderr), (figures.baseline_value, figures.baseline_stderr)];
    for (sample, (value, stderr)) in [profits.policy, profits.naive].map(ndarray::Array1::from).iter().zip(claims) {
        assert!(
            (sample.mean().unwrap() - value.unwrap()).abs() < 4.0 * stderr.unwrap().hypot(sample.std(1.0) / 100.0),
            "{figures:?}"
        );
    }
}

#[test]
fn a_maker_who_stays_out_sees_the_market_s_own_hawkes_flow() {
    use retrograde::core_types::jump::Walk;
    use retrograde::core_types::{Problem, Purpose, stream};

    let (problem, paths) = (built_in("book-hawkes", "horizon=2").compile_market().unwrap(), 20_000);
    let (mut walk, mut counts) =
        (Walk::new(&problem, problem.spec().initial(paths), stream(0, Purpose::Pilot, 0)), vec![-1.0; paths]);
    while !walk.is_over() {
        walk.paths.iter().for_each(|&path| counts[path] += 1.0);
        walk.advance(&vec![0; walk.paths.len()], None).unwrap();
    }
    let (counts, thinned) =
        (ndarray::Array1::from(counts), problem.market().simulate(2.0, 10 * paths, 0, &Watch::default()).unwrap());
    let gap = counts.mean().unwrap() - thinned.events as f64 / (10 * paths) as f64;
    assert!(gap.abs() < 4.2 * counts.std(1.0) / (paths as f64).sqrt(), "{gap}");
}

#[test]
fn a_solution_is_saved_asked_and_simulated_and_a_seed_fixes_it_at_any_thread_count() {
    for options in ["", "method=qknn points=500", "method=fitted-policy-iteration width=8"] {
        let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let [own, other] = [1, 3].map(|threads| pool(threads).install(|| solved(small("horizon=1"), options, 0.5)));
        assert_eq!(own.figures().levels, other.figures().levels);
        let read = Solved::from_bytes(&own.to_bytes().unwrap()).unwrap();
        let names = ["time", "inventory", "spread", "ask_1", "bid_1", "ask_ahead_1", "bid_ahead_1", "ask_2", "bid_2"];
        assert_eq!(read.state_names().unwrap(), names);
        // Long at her limit and first at the ask, she sells and does not buy.
        let state = array![[0.5, 1.0, 1.0, 2.0, 2.0, 0.0, 0.0, 2.0, 2.0]];
        assert_eq!(read.act(0, state.view()).unwrap().controls, array![[1.0, 0.0]]);
        assert_eq!(read.value(0, state.view()).unwrap(), other.value(0, state.view()).unwrap());
        let (summary, figures) = (read.simulate(&Scenario::default(), &Silent).unwrap().summary, read.figures());
        let noise = summary.policy_stderr.hypot(figures.policy_stderr.unwrap());
        assert!((summary.policy_value - figures.policy_value.unwrap()).abs() < 4.0 * noise, "{summary:?}");
    }
}

#[test]
fn faults_are_shown_where_they_are_written() {
    let hawkes = retrograde::model_file::BuiltIn::named("book-hawkes").unwrap().text;
    for (text, old, new, underlined, says) in [
        (exact::MODEL, "limit = [3.5, 2]", "limit = [3.5, -2]", "-2", "the rate `ask.limit[1]` is -2"),
        (exact::MODEL, "limit = [3.5, 2]", "limit = [3.5, 2, 1]", "[3.5, 2, 1]", "one number or 2 of them"),
        (exact::MODEL, "3 + own_ask[0]", "ask[0] - 1.5", "\"ask[0] - 1.5\"", "is -0.5 where ask = [1, "),
        (exact::MODEL, "own_ask", "own_asks", "own_asks", "did you mean `own_ask`?"),
        (exact::MODEL, "depth = \"depth\"", "depth = 3", "3", "from 1 to 2"),
        (exact::MODEL, "bid = { ", "bid = { initial = [0, 1], ", "[0, 1]", "different spreads"),
        (exact::MODEL, "horizon = 1.5", "horizon = 1e9", "1e9", "the limit is 1e6"),
        (exact::MODEL, "horizon = 1.5", "horizon = 1\nsteps = 3", "steps", "continuous time"),
        (exact::MODEL, "penalty = 0.05", "penalty = \"spread\"", "spread", "changes along a path"),
        (hawkes, "burst = 0.5", "burst = 1.25", "[\n    [\"burst\"", "unstable: its spectral radius is 1.25"),
    ] {
        let file = ModelFile::parse(&text.replacen(old, new, 1), "book.toml", Path::new(""), &[])
            .map_err(retrograde::Error::from);
        let Err(retrograde::Error::Input(error)) =
            file.and_then(|file| Solved::new(file, &Settings::default(), &Extras::default(), &Silent))
        else {
            panic!("`{new}` was not refused");
        };
        assert!(
            error.to_string().contains(says) && error.underlined().is_some_and(|own| own.starts_with(underlined)),
            "{error}"
        );
    }
}
