//! Replays of recorded paths.

use ndarray::array;
use retrograde::{Columns, Error, Scenario, Simulation};

use super::*;

fn replay(solved: &Solved, csv: &str) -> Result<Simulation, Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("history.csv"), csv).unwrap();
    let history = Some(Columns::read(&folder.path().join("history.csv"), &solved.column_names()?)?);
    solved.simulate(&Scenario { history, keep: 1, ..Scenario::default() }, &Silent)
}

#[track_caller]
fn payoff(solved: &Solved, csv: &str) -> f64 {
    replay(solved, csv).unwrap_or_else(|error| panic!("{error}")).summary.policy_value
}

fn table(name: &str, column: impl IntoIterator<Item = f64>) -> String {
    column.into_iter().fold(format!("{name}\n"), |text, entry| format!("{text}{entry:?}\n"))
}

#[test]
fn states_noises_and_prices_tell_the_same_story() {
    let (store, curve) = (solved(STORE, &[], ""), [10.0, 9.0, 11.0, 13.0, 10.0, 10.0]);
    let factors = [0.0, -0.1, 0.25, -0.05, 0.2, 0.1];
    let prices = factors.iter().zip(curve).map(|(factor, forward)| forward * f64::exp(*factor));
    let (mut stock, mut by_hand) = (0.0, 0.0);
    for (step, price) in prices.clone().enumerate().take(5) {
        let flow = store.decide(step, array![[factors[step], stock]].view()).unwrap()[[0, 0]];
        (stock, by_hand) = (stock + flow, by_hand - flow * price - 0.1 * flow.abs());
    }
    assert!(by_hand > 1.0);
    let shocks = factors.windows(2).map(|pair| pair[1] - 0.6 * pair[0]);
    for csv in [table("factor", factors), table("price", prices), table("shock", shocks)] {
        assert_near(payoff(&store, &csv), by_hand, 1e-9);
    }
}

#[test]
fn a_written_path_replays_to_its_own_payoff() {
    let substeps = "substeps = 3\n".to_string() + CALL;
    let observed = STORE
        .replace("noise.shock.law", "noise.toll = { law = \"uniform(0, 1)\", observed = true }\nnoise.shock.law")
        .replace("fee*", "toll*");
    for model in [STORE, &substeps, &observed, CALL_BSDE] {
        let (solved, folder) = (solved(model, &[], ""), tempfile::tempdir().unwrap());
        let path = folder.path().join("path.csv");
        let written = |seed| {
            solved.simulate_to_csv(&Scenario { paths: Some(1), seed, ..Scenario::default() }, &path, &Silent).unwrap()
        };
        let earned = (0..).map(|seed| written(seed).payoffs[0]).find(|payoff| *payoff > 0.0).unwrap();
        assert_near(payoff(&solved, &std::fs::read_to_string(&path).unwrap()), earned, 1e-9);
    }
}

#[test]
fn noise_that_a_price_shows_moves_the_other_states() {
    let text = r#"
        kind = "control"
        objective = "maximize"
        steps = 2
        discount = 0.5
        noise.gain.law = "normal(0.1, 0.1)"
        state.price = { initial = 100, next = "price*exp(gain)" }
        state.wealth = { initial = 1, next = "wealth*(1 + share*(exp(gain) - 1))" }
        control.share.values = [0, 1]
        payoff.terminal = "wealth"
    "#;
    let investor = solved(text, &[], "");
    assert_near(payoff(&investor, "price\n100\n110\n132\n"), 0.25 * 1.32, 1e-12);
    let apart = solved(
        &text
            .replace("state.price", "noise.other.law = \"normal(0, 0.1)\"\nstate.price")
            .replace("exp(gain)\"", "exp(gain + other)\""),
        &[],
        "",
    );
    assert_refused(replay(&apart, "price\n100\n110\n132\n"), "the noise `gain`, which the state `wealth` needs");
}

#[test]
fn a_stationary_model_follows_a_record_of_any_length() {
    // The queue is 0, 1, 2 and 1.
    let arrivals = "arrives\n1\n1\n0\n1\n";
    assert_near(payoff(&solved(QUEUE, &[], ""), arrivals), 1.0, 1e-12);
    assert_near(payoff(&solved(QUEUE, &["discount_factor=0.5"], ""), arrivals), 0.5 + 0.5 + 0.125, 1e-12);
}

#[test]
fn a_record_as_a_spreadsheet_saves_it_reads_the_same() {
    let call = solved(CALL, &[], "");
    let saved = "\u{feff}Closing prices;\r\n\r\nDate; PRICE \r\n01.01.2024;100\r\n01.04.2024;101,5\r\n01.07.2024;99\r\n01.10.2024;108\r\n01.01.2025;1.115,25\r\n";
    assert_near(payoff(&call, saved), 1010.25 * f64::exp(-0.05), 1e-9);
}

#[test]
fn a_wrong_record_is_refused_with_its_cause() {
    let store = solved(STORE, &[], "");
    for (csv, words) in [
        ("price\n10\n9\n11\n", "has 3 rows of numbers, but the model needs 6"),
        ("prize\n10\n9\n11\n", "did you mean `price`?"),
        ("day,price\n1,10\n2,9\n3,\n4,9\n5,9\n6,9\n", "row 4 of"),
        ("price\n10\n9\n-1\n9\n9\n9\n", "no value of `factor` makes `price` -1"),
        ("factor,stock\n0,3\n0,0\n0,0\n0,0\n0,0\n0,0\n", "`stock` is 3, which is outside its range"),
        ("stock\n0\n0\n0\n0\n0\n0\n", "does not tell the noise `shock`"),
        (
            "date,price\n2024-06-01,9\n2024-05-01,9\n2024-04-01,9\n2024-03-01,9\n2024-02-01,9\n2024-01-01,9\n",
            "oldest first",
        ),
    ] {
        assert_refused(replay(&store, csv), words);
    }
    let bowl = solved(&STORE.replace("exp(factor)", "(1 + factor^2)"), &[], "");
    assert_refused(replay(&bowl, "price\n20\n20\n20\n20\n20\n20\n"), "no single value of `factor`");
}
