//! Runs other programs, from the top of the repository.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};

pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(crate::root());
    command
}

pub fn cargo() -> Command {
    command(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// A program that the user named, as it is known from any folder. A bare name is left for `PATH` to find.
pub fn located(program: &Path) -> Result<PathBuf> {
    Ok(if program.components().count() > 1 { std::path::absolute(program)? } else { program.into() })
}

/// Fails unless the exit status is one of `statuses`.
pub fn output(command: &mut Command, statuses: &[i32]) -> Result<Output> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot start {program}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let expected = output.status.code().is_some_and(|code| statuses.contains(&code));
    ensure!(expected, "{program} ended with {}\n{}", output.status, complaint.trim());
    Ok(output)
}

/// Shows all that it prints as progress, which keeps standard output for the results.
pub fn run(command: &mut Command) -> Result<()> {
    output(command.stdout(std::io::stderr()).stderr(std::io::stderr()), &[0]).map(drop)
}
