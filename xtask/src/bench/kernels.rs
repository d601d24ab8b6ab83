//! Runs the criterion benchmarks, and collects their estimates.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;

use crate::process::{cargo, run};

#[derive(Serialize)]
pub struct Kernel {
    pub name: String,
    /// The median time for one element: a lane, a draw, a query or a path.
    pub nanoseconds: f64,
}

pub fn measure(filter: &str) -> Result<Vec<Kernel>> {
    // Criterion reads a filter as a regular expression. Any other character is in no name.
    if !filter.chars().all(|each| each.is_ascii_alphanumeric() || "/-".contains(each)) {
        return Ok(Vec::new());
    }
    // In brackets, it cannot be taken for an option.
    let pattern = format!("({filter})");
    // Starting empty, the folder ends up with this run's results alone.
    let home = super::scratch().join("criterion");
    if home.exists() {
        std::fs::remove_dir_all(&home)?;
    }
    std::fs::create_dir_all(&home)?;
    run(cargo().args(["bench", "--package", "retrograde-benches", "--", &pattern]).env("CRITERION_HOME", &home))?;
    let mut kernels = Vec::new();
    collect(&home, &mut kernels)?;
    kernels.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(kernels)
}

fn collect(folder: &Path, kernels: &mut Vec<Kernel>) -> Result<()> {
    if folder.ends_with("new") {
        kernels.push(read(folder).with_context(|| format!("cannot read the results in {}", folder.display()))?);
    }
    for entry in folder.read_dir()? {
        let path = entry?.path();
        if path.is_dir() {
            collect(&path, kernels)?;
        }
    }
    Ok(())
}

fn read(folder: &Path) -> Result<Kernel> {
    let json = |file| anyhow::Ok(serde_json::from_slice::<Value>(&std::fs::read(folder.join(file))?)?);
    let (benchmark, estimates) = (json("benchmark.json")?, json("estimates.json")?);
    let median = estimates["median"]["point_estimate"].as_f64().context("there is no median")?;
    Ok(Kernel {
        name: benchmark["full_id"].as_str().context("there is no name")?.into(),
        nanoseconds: median / benchmark["throughput"]["Elements"].as_f64().unwrap_or(1.0),
    })
}
