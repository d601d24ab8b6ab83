//! The `retrograde` command that is being measured.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::process::{cargo, command, located, output};

/// The exit status of an answer that is not known to meet its tolerance.
const INACCURATE: i32 = 3;

/// What `retrograde solve --json` prints.
#[derive(Deserialize)]
pub struct Run {
    pub method: String,
    pub value: f64,
    pub value_error: Option<f64>,
    pub policy_stderr: Option<f64>,
    /// Of the whole process.
    pub seconds: f64,
    #[serde(skip)]
    pub met: bool,
}

pub struct Product(PathBuf);

impl Product {
    /// The `given` binary, or a fresh build, with Burn's back ends if they are wanted.
    pub fn find(given: Option<&Path>, with_burn: bool) -> Result<Self> {
        if let Some(path) = given {
            return located(path).map(Self);
        }
        let mut build = cargo();
        build.args(["build", "--release", "--package", "retrograde-cli", "--message-format=json-render-diagnostics"]);
        let messages =
            output(build.args(with_burn.then_some("--features=ndarray,wgpu")).stderr(Stdio::inherit()), &[0])?;
        let mut messages =
            serde_json::Deserializer::from_slice(&messages.stdout).into_iter::<Value>().map_while(Result::ok);
        let path = messages.find_map(|message| message["executable"].as_str().map(PathBuf::from));
        path.map(Self).context("cargo built no binary")
    }

    pub fn command(&self) -> Command {
        command(&self.0)
    }

    pub fn solve(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>, seed: u64) -> Result<Run> {
        let mut solve = self.command();
        solve.arg("solve").args(arguments).args(["--json", "--seed", &seed.to_string()]);
        let started = Instant::now();
        let printed = output(&mut solve, &[0, INACCURATE])?;
        let seconds = started.elapsed().as_secs_f64();
        Ok(Run { seconds, met: printed.status.success(), ..serde_json::from_slice(&printed.stdout)? })
    }
}
