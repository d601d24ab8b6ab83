//! `--backend`, with whichever back ends this build has.

use std::process::{Command, Output};

use retrograde::Backend;
use retrograde::neural::{Engine, Hardware};

/// One push, or none, towards zero. The best is to push by half the distance, at a cost of 1/2 + 1/4 + 1/10.
const CONTROL: [&str; 2] = [
    r#"
    kind = "control"
    objective = "minimize"
    steps = 1
    noise.shock.law = "normal(0, 0.5)"
    state.place = { initial = 1, next = "place + push + shock" }
    control.push = { values = [0], range = [-2, -0.1] }
    payoff = { running = "push^2 + 0.1*(push < 0)", terminal = "place^2" }
    "#,
    "--method classif-hybrid --option iterations=4 --option layers=1 --option rate=0.05 --tolerance 0.1",
];

/// The square of a Brownian motion at time 1, discounted at a rate of a half.
const BSDE: [&str; 2] = [
    r#"
    kind = "bsde"
    steps = 1
    noise.dW.law = "brownian"
    state.x = { initial = 0, next = "x + dW" }
    payoff = { driver = "-y/2", terminal = "x^2" }
    "#,
    "--method deep-bsde --option steps=2 --option iterations=2 --option paths=64 --option width=4 --tolerance 0.05",
];

fn solve([text, options]: [&str; 2], backend: Backend, environment: &[(&str, &str)]) -> Output {
    let model = tempfile::NamedTempFile::with_suffix(".toml").unwrap();
    std::fs::write(&model, text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_retrograde"));
    command.arg("solve").arg(model.path()).args(options.split(' ')).args(["--json", "--backend", backend.name()]);
    command.args(["--time-limit", "inf"]).envs(environment.iter().copied()).output().unwrap()
}

#[track_caller]
fn assert_solves(model: [&str; 2], backend: Backend, key: &str, truth: f64) {
    let output = solve(model, backend, &[]);
    let answer: serde_json::Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    assert!(answer["backend"] == backend.name() && (answer[key].as_f64().unwrap() - truth).abs() < 0.05, "{answer}");
}

#[test]
fn each_back_end_solves_or_says_how_to_get_it() {
    for backend in Backend::ALL {
        if Engine::is_built(backend) {
            assert_solves(BSDE, backend, "value", (-0.5f64).exp());
        } else {
            let output = solve(BSDE, backend, &[]);
            let message = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.code() == Some(2) && message.contains(&format!("--features {backend}")), "{message}");
        }
    }
}

/// A software adapter is left out: it takes minutes over the hundreds of kernels that a control method launches.
#[test]
fn each_real_device_learns_a_policy() {
    for backend in Backend::ALL {
        if Engine::new(backend).is_ok_and(|engine| !matches!(engine.hardware(), Hardware::Software(_))) {
            assert_solves(CONTROL, backend, "policy_value", 0.85);
        }
    }
}

#[test]
#[cfg(all(feature = "wgpu", target_os = "linux"))]
fn a_missing_driver_is_explained() {
    let output = solve(BSDE, Backend::Wgpu, &[("VK_ICD_FILENAMES", "none.json"), ("VK_DRIVER_FILES", "none.json")]);
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && message.contains("mesa-vulkan-drivers"), "{message}");
}

#[test]
fn the_list_of_back_ends_names_each_device_and_no_software_adapter_is_a_gpu() {
    let output = Command::new(env!("CARGO_BIN_EXE_retrograde")).args(["backends", "--json"]).output().unwrap();
    let list: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    for (place, backend) in Backend::ALL.into_iter().enumerate() {
        let entry = &list["backends"][place];
        assert_eq!(entry["name"], backend.name());
        assert_eq!(entry["device"].is_string(), Engine::is_built(backend), "{entry}");
        if backend != Backend::Wgpu || entry["device"].as_str().is_some_and(|name| name.contains("llvmpipe")) {
            assert_ne!(entry["gpu"], true, "{entry}");
        }
    }
}
