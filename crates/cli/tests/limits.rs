//! Input past each stated limit is refused by name, within little memory.
#![cfg(target_os = "linux")]

use std::process::Command;

/// The address space that the command may take, and processor time that only a hang would use up.
const CAPS: &str = "ulimit -v 1500000; ulimit -t 60";

const HEAD: &str = "kind = 'control'\nobjective = 'minimize'\n";

#[track_caller]
fn assert_refused(model: &str, table: &str, says: &str) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("model.toml"), [HEAD, model].concat()).unwrap();
    std::fs::write(folder.path().join("table.csv"), table).unwrap();
    let script = format!("{CAPS}; exec \"$0\" solve model.toml --threads 1");
    let mut shell = Command::new("sh");
    let output = shell.args(["-c", &script, env!("CARGO_BIN_EXE_retrograde")]).current_dir(&folder).output().unwrap();
    let message: String = String::from_utf8_lossy(&output.stderr).chars().take(2000).collect();
    assert!(
        output.status.code() == Some(2) && message.contains(says),
        "{}, without `{says}`: {message}",
        output.status
    );
}

#[test]
fn models() {
    let defined = |text: String| format!("steps = 1\npayoff.running = 'sum(a)'\ndefine.a = '{text}'");
    let names: String = (0..20_000).map(|index| format!("parameters.a{index} = 1\n")).collect();
    let copies: String = (0..200).map(|index| format!("parameters.a{index} = 'arange(1e6) + {index}'\n")).collect();
    for (model, says) in [
        ("#".repeat(5 << 20), "4 MiB"),
        (format!("steps = 1\n{names}"), "10000"),
        ("steps = 1e12".into(), "1000000"),
        ("steps = 1\nsubsteps = 1e9".into(), "10000"),
        ("steps = 1000\nsubsteps = 10000".into(), "1000000"),
        ("steps = 1\nstate.x = { size = 1e9, initial = 0, next = 'x' }".into(), "1000"),
        ("steps = 1\ncontrol.u.size = 1e6".into(), "1000"),
        ("steps = 1\nnoise.w = { size = 1e6, law = 'brownian' }".into(), "1000"),
        (defined("1 + ".repeat(100_000) + "1"), "100000"),
        (defined("(".repeat(20_000) + "1" + &")".repeat(20_000)), "100"),
        (defined("arange(1e12)".into()), "1000000"),
        (defined("cumsum(".repeat(90) + "arange(1e6)" + &")".repeat(90)), "entries"),
        (format!("steps = 1\n{copies}"), "entries"),
    ] {
        assert_refused(&model, "", says);
    }
}

#[test]
fn tables() {
    let model = "steps = 1\nparameters.a = { csv = 'table.csv', column = 'price' }";
    assert_refused(model, &"1\n".repeat(33 << 20), "64 MiB");
    assert_refused(model, &format!("price\n{}", "1\n".repeat(2_000_000)), "1000000");
    assert_refused(model, &format!("{}price\n1\n", "a title\n".repeat(1_000_000)), "price");
}

#[test]
fn a_grid_that_cannot_fit() {
    let state = "state.x = { size = 6, initial = 0, next = 'x + w' }\nnoise.w = { size = 6, law = 'brownian' }";
    assert_refused(
        &format!("steps = 1000000\nsolver.method = 'qknn'\ncontrol.u.values = [0, 1]\n{state}"),
        "",
        "too large",
    );
}
