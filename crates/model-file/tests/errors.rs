//! Faulty files get a message that underlines the fault and says what to do.

mod common;

use common::{HEAD, control, parse};
use retrograde_core_types::{Fault, Place};
use retrograde_model_file::{Error, MAX_FILE_BYTES, MAX_NAMES, ModelFile};

#[track_caller]
fn assert_fails(result: Result<ModelFile, Error>, underlined: &str, says: &str) {
    let error = result.expect_err(says);
    assert_eq!(error.underlined(), Some(underlined), "{error}");
    assert!(error.to_string().contains(says), "{error}");
}

#[test]
fn an_error_shows_the_line() {
    let error = control("parameters.volatility = 0.2\npayoff.running = \"1 + volatilty*dt\"").unwrap_err();
    let expected = r#"error: unknown name `volatilty`
 --> model.toml:5:23
  |
5 | payoff.running = "1 + volatilty*dt"
  |                       ^^^^^^^^^
  |
  = help: did you mean `volatility`?"#;
    assert_eq!(error.to_string(), expected);
}

#[test]
fn the_underline_is_exact_in_every_sort_of_string() {
    for written in [
        "'σ + oops + 1'",
        r#""\u03c3 +\t\U000003c3\n+ oops + 1""#,
        "\"\"\"\nσ + \\\n    σ +\n oops + 1\"\"\"",
        "\"\"\"\r\nσ + \\ \r\n\r\n σ +\r\n oops + 1\"\"\"",
        "'''\nσ +\r\n oops + 1'''",
    ] {
        assert_fails(control(&format!("parameters.\"σ\" = 1\ndefine.unused = {written}")), "oops", "unknown name");
    }
}

#[test]
fn faults_in_keys() {
    for (body, underlined, says) in [
        ("horizn = 1", "horizn", "did you mean `horizon`?"),
        ("[states.x]", "states", "did you mean `state`?"),
        ("[state.x]\ninitial = 0\nnxt = 1", "nxt", "did you mean `next`?"),
        ("[state.x]\ninitial = 0", "[state.x]", "`next` is missing"),
        ("[state]\ninitial = 0", "initial", "[state.NAME]"),
        ("[payoff]\nstop = 1", "stop", "for the kind `stopping`"),
        ("[payoff]\ndiscount = 1", "discount", "above the first table"),
        ("payoff = 3", "3", "expected a table"),
    ] {
        assert_fails(control(body), underlined, says);
    }
    for (text, underlined, says) in [
        ("", "", "`kind` is missing"),
        ("Kind = \"control\"", "Kind", "did you mean `kind`?"),
        ("kind = \"stoping\"", "\"stoping\"", "did you mean `stopping`?"),
        ("kind = \"market-making\"", "", "`horizon` is missing"),
        ("kind = control", "control", "kind = \"control\""),
        ("kind = \"control\"\nsteps = 1", "", "`objective` is missing"),
        ("kind = \"control\"\nobjective = \"maximise\"", "\"maximise\"", "did you mean `maximize`?"),
        ("kind = \"stopping\"\nsteps = 1", "\"stopping\"", "`stop`"),
        ("kind = \"stopping\"\n[control.u]", "control", "does not belong in a stopping model"),
    ] {
        assert_fails(parse(text, &[]), underlined, says);
    }
}

#[test]
fn faults_in_names() {
    for (body, underlined, says) in [
        ("parameters.dt = 1", "dt", "reserved"),
        ("parameters.mean-price = 1", "mean-price", "cannot be a name"),
        ("parameters.x = 1\ncontrol.x = {}", "x", "the parameter on line 4"),
        ("define = { a = \"b + 1\", b = \"2*c\", c = \"1 - a\" }", "a", "a -> b -> c -> a"),
        ("horizon = \"4*dt\"", "dt", "horizon -> dt -> horizon"),
        ("define.late = \"2*t\"\nparameters.a = \"1 + late\"", "late", "a parameter cannot use `late`"),
        ("control.u = {}\ncontrol.v.size = \"u\"", "u", "`size` cannot use `u`"),
    ] {
        assert_fails(control(body), underlined, says);
    }
}

#[test]
fn faults_in_values() {
    for (body, underlined, says) in [
        ("parameters.a = [1, nan]", "nan", "not a number"),
        ("parameters.a = 2024-01-31", "2024-01-31", "dates"),
        ("parameters.a = [[1, 2], [3]]", "[3]", "a vector of 1"),
        ("parameters.a = []", "[]", "empty"),
        ("horizon = -1", "-1", "above 0"),
        ("horizon = \"sqrt(a)\"\nparameters.a = -1", "\"sqrt(a)\"", "sqrt(-1) is not defined"),
        ("control.u.size = 2.5", "2.5", "whole number"),
        ("control.u.size = 1e18", "1e18", "whole number from 1 to"),
        ("control.u.range = [1, 2, 3]", "[1, 2, 3]", "two ends"),
        ("control.u.integer = \"yes\"", "\"yes\"", "true or false"),
        ("noise.w.law = \"normall(0, 1)\"", "normall", "did you mean `normal`?"),
        ("noise.w.law = \"normal(1)\"", "normal(1)", "normal(mean, sd)"),
        ("state.x = { initial = [[1], [2]], next = 0 }", "[[1], [2]]", "a number or a vector"),
    ] {
        assert_fails(control(body), underlined, says);
    }
}

#[test]
fn faults_in_overrides_are_shown_in_the_override() {
    let text = format!("{HEAD}parameters.rate = 1");
    for (given, underlined, says) in [
        ("rat=2", "rat", "did you mean `rate`?"),
        ("rate", "rate", "NAME=VALUE"),
        ("rate= ", "rate= ", "NAME=VALUE"),
        ("rate=2*stepz", "stepz", "did you mean `steps`?"),
        ("rate=nan", "nan", "not a number"),
        ("steps=0", "0", "whole number"),
    ] {
        assert_fails(parse(&text, &[given]), underlined, says);
    }
}

#[test]
fn later_faults_are_found_in_the_file() {
    let file = control("constraints = [\"u > 0\", \"u < 1\"]\n[control.u]\nvalues = [0.5]").unwrap();
    let locate = |place: &str| file.locate(&Fault::at(&Place(place.into()), "wrong").help("mend it"));
    for (place, underlined) in [
        ("steps", "4"),
        ("constraints.1", "\"u < 1\""),
        ("control.u.values", "[0.5]"),
        ("control.u.range", "[control.u]"),
    ] {
        assert_eq!((locate(place).underlined(), locate(place).advice()), (Some(underlined), Some("mend it")));
    }
    assert_eq!(locate("payoff.terminal").message(), "wrong (in `payoff.terminal`)");

    let file = control("control.u.range = [0, 1]\npayoff.terminal = \"u\"").unwrap();
    assert_eq!(file.compile().err().unwrap().line(), Some(5));
}

#[test]
fn what_is_too_large_is_refused() {
    let message = |result: Result<ModelFile, Error>| result.unwrap_err().message().to_string();
    assert!(message(control(&"#".repeat(MAX_FILE_BYTES))).contains("4 MiB"));
    let names: String = (0..=MAX_NAMES).map(|index| format!("a{index} = 1\n")).collect();
    assert!(message(control(&format!("[parameters]\n{names}"))).contains("at most 10000 names"));
    let rows = "\"a\", ".repeat(1000);
    assert!(message(control(&format!("define = {{ a = \"arange(1e6)\", b = [{rows}] }}"))).contains("entries in all"));
    for deep in [format!("a = {}", "[".repeat(100_000)), format!("{}a = 1", "a.".repeat(100_000))] {
        assert!(message(control(&deep)).contains("not valid TOML"));
    }
    #[cfg(unix)]
    assert!(message(ModelFile::open("/dev/zero", &[])).contains("4 MiB"));
}

#[test]
fn what_is_not_a_model_file_is_named() {
    let directory = tempfile::tempdir().unwrap();
    assert!(ModelFile::open(directory.path(), &[]).unwrap_err().message().starts_with("cannot read"));
    let path = directory.path().join("latin.toml");
    std::fs::write(&path, b"kind = \"control\"\n# caf\xe9").unwrap();
    assert!(ModelFile::open(&path, &[]).unwrap_err().message().starts_with("line 2 of"));
    assert!(ModelFile::open("gas-storge", &[]).unwrap_err().to_string().contains("`gas-storage`"));
}
