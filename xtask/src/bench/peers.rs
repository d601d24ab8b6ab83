//! Runs the scripts in `benches/peers/`, in a Python environment of their own.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::process::{command, located, output, run};

/// What a script prints.
#[derive(Deserialize)]
pub struct PeerRun {
    pub value: f64,
    pub stderr: Option<f64>,
    pub seconds: f64,
    pub seconds_compile: Option<f64>,
    /// Its options, and further results.
    #[serde(default)]
    pub settings: serde_json::Value,
}

pub struct Peers {
    python: PathBuf,
}

fn folder() -> PathBuf {
    crate::root().join("benches/peers")
}

/// Makes the environment, unless it already has these requirements.
fn install() -> Result<PathBuf> {
    let (environment, requirements) = (super::scratch().join("python"), folder().join("requirements.txt"));
    let python = environment.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    let installed = environment.join("requirements.txt");
    if std::fs::read(&installed).ok() != Some(std::fs::read(&requirements)?) {
        eprintln!("installing the peers in {}", environment.display());
        run(command("python3").args(["-m", "venv"]).arg(&environment))?;
        run(command(&python).args(["-m", "pip", "install", "--quiet", "-r"]).arg(&requirements))?;
        std::fs::copy(requirements, installed)?;
    }
    Ok(python)
}

impl Peers {
    pub fn new(python: Option<&Path>) -> Result<Self> {
        Ok(Self { python: python.map_or_else(install, located)? })
    }

    /// `line` is a script and its arguments.
    pub fn run(&self, line: &str) -> Result<PeerRun> {
        let mut script = command(&self.python);
        script.current_dir(folder()).args(line.split_whitespace());
        // Their matrices are small, so they are fastest when BLAS has one thread and picks its own kernel.
        script.env("OPENBLAS_NUM_THREADS", "1").env_remove("OPENBLAS_CORETYPE");
        serde_json::from_slice(&output(&mut script, &[0])?.stdout).with_context(|| format!("`{line}` gave no result"))
    }
}
