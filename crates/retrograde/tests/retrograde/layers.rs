//! A crate depends only on crates of lower layers.

use std::process::Command;

use serde_json::Value;

/// From the bottom up. Any other crate is a solver that has been added, and stands just below the facade.
const LAYERS: [&[&str]; 8] = [
    &["expr", "numerics"],
    &["core-types"],
    &["quantization", "tabular", "neural", "mkv-embedding", "lob-sim"],
    &["regression", "nn-solvers", "bsde", "td-learning", "evaluation"],
    &["model-file", "report"],
    &["retrograde"],
    &["cli", "python"],
    &["benches", "xtask"],
];

fn layer(package: &Value) -> usize {
    let name = package["name"].as_str().unwrap();
    let name = name.strip_prefix("retrograde-").unwrap_or(name);
    LAYERS.iter().position(|layer| layer.contains(&name)).unwrap_or(4)
}

#[test]
fn dependencies_point_down() {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut checked = 0;
    for package in metadata["packages"].as_array().unwrap() {
        let own = layer(package);
        for used in package["dependencies"].as_array().unwrap().iter().filter(|used| used["path"].is_string()) {
            assert!(layer(used) < own, "{} must not depend on {}", package["name"], used["name"]);
            checked += 1;
        }
    }
    assert!(checked > 0, "no dependency within the workspace was found");
}
