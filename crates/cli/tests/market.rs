//! From LOBSTER files to a quoting policy, as a user goes.

use std::fs;
use std::process::{Command, Output};

use retrograde::lob_sim::{Market, write_lobster};
use serde_json::Value;
use tempfile::TempDir;

/// A folder with `messages.csv` and `book.csv`, as a European spreadsheet would save them.
fn folder() -> TempDir {
    let (folder, [mut messages, mut book]) = (tempfile::tempdir().unwrap(), [vec![], vec![]]);
    write_lobster(&Market::linear(3, [3.0, 3.0], &[3.0, 2.0], &[0.3, 0.6]), 5000, 0, &mut messages, &mut book).unwrap();
    for (name, bytes) in [("messages.csv", messages), ("book.csv", book)] {
        let text = String::from_utf8(bytes).unwrap().replace(',', ";").replace('.', ",").replace('\n', "\r\n");
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn run(folder: &TempDir, arguments: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_retrograde")).current_dir(folder).args(arguments.split(' ')).output().unwrap()
}

#[track_caller]
fn result(folder: &TempDir, arguments: &str) -> Value {
    let output = run(folder, &format!("{arguments} --json"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn a_calibrated_model_solves_and_is_set_beside_the_naive_strategy() {
    let folder = folder();
    for flows in ["queue-reactive", "hawkes"] {
        let fitted = result(&folder, &format!("calibrate messages.csv book.csv --output model.toml --flows {flows}"));
        let rows = (1..=7).map(|kind| fitted["events"][kind.to_string()].as_u64().unwrap());
        assert_eq!((rows.sum::<u64>(), fitted["spectral_radius"].is_null()), (5000, flows != "hawkes"));
        let solved = result(&folder, "solve model.toml --set horizon=3 --absolute-tolerance 2");
        let [policy, naive, stderr] =
            ["policy_value", "baseline_value", "baseline_stderr"].map(|key| solved[key].as_f64().unwrap());
        assert!(stderr > 0.0 && policy > naive, "{solved}");
    }
}

#[test]
fn a_failed_calibration_names_its_cause_and_writes_nothing() {
    let folder = folder();
    let before = fs::read(folder.path().join("book.csv")).unwrap();
    for (arguments, says) in [
        ("book.csv messages.csv --output model.toml", "the message file comes before"),
        ("messages.csv book.csv --output model.toml --levels 4", "from 1 to 3 levels"),
        ("messages.csv missing.csv --output model.toml", "missing.csv"),
        ("messages.csv book.csv --output book.csv", "book.csv"),
    ] {
        let output = run(&folder, &format!("calibrate {arguments}"));
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && message.contains(says), "{message}");
    }
    assert_eq!(fs::read(folder.path().join("book.csv")).unwrap(), before);
    assert!(!folder.path().join("model.toml").exists());
}
