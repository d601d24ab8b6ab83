//! `cargo xtask new-solver`: a copy of `solver-template` under another name.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use toml::{Table, Value};

use crate::process::{cargo, run};

const MANIFEST: &str = include_str!("../solver-template/Cargo.toml");
const SOURCES: [(&str, &str); 2] = [
    ("src/lib.rs", include_str!("../solver-template/src/lib.rs")),
    ("tests/conformance.rs", include_str!("../solver-template/tests/conformance.rs")),
];

#[derive(Args)]
pub struct NewSolver {
    /// What `--method` will call it: lower-case words joined by hyphens
    name: String,
    /// Makes it in this new folder, outside the workspace, rather than in crates/
    #[arg(long, value_name = "FOLDER")]
    at: Option<PathBuf>,
}

impl NewSolver {
    pub fn run(self) -> Result<()> {
        let is_word = |word: &str| {
            word.starts_with(|first: char| first.is_ascii_lowercase())
                && word.chars().all(|each| each.is_ascii_lowercase() || each.is_ascii_digit())
        };
        ensure!(self.name.split('-').all(is_word), "a name is lower-case words joined by hyphens, such as `my-method`");
        let folder = self.at.clone().unwrap_or_else(|| crate::root().join("crates").join(&self.name));
        ensure!(!folder.exists(), "{} already exists", folder.display());

        let manifest = match self.at {
            Some(_) => standalone_manifest()?,
            None => MANIFEST.replace("publish = false\n", ""),
        };
        for (path, text) in SOURCES.into_iter().chain([("Cargo.toml", manifest.as_str())]) {
            write(&folder.join(path), &self.renamed(text))?;
        }
        println!("made {}", folder.display());
        if self.at.is_some() {
            // The versions that this checkout is tested with.
            fs::copy(crate::root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
            println!("run `cargo test` there, and solve with `retrograde::solve_with`");
        } else {
            run(cargo().args(["add", "--quiet", "--package", "retrograde", "--path"]).arg(&folder))?;
            let line = self.renamed(r#"listed!("solver-template", retrograde_solver_template::SolverTemplate),"#);
            println!("test it with `cargo test -p retrograde-{}`", self.name);
            println!("list it in METHODS, in crates/retrograde/src/methods.rs:\n    {line}");
        }
        Ok(())
    }

    fn renamed(&self, text: &str) -> String {
        let capitalised: String = self.name.split('-').map(|word| word[..1].to_uppercase() + &word[1..]).collect();
        text.replace("solver-template", &self.name)
            .replace("solver_template", &self.name.replace('-', "_"))
            .replace("SolverTemplate", &capitalised)
    }
}

fn write(path: &Path, text: &str) -> Result<()> {
    let written = fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// The template's manifest, with what it takes from the workspace filled in.
fn standalone_manifest() -> Result<String> {
    let workspace = &fs::read_to_string(crate::root().join("Cargo.toml"))?.parse::<Table>()?["workspace"];
    let mut manifest: Table = MANIFEST.parse()?;
    manifest.remove("lints");
    for (section, entries) in &mut manifest {
        let entries = entries.as_table_mut().into_iter().flatten();
        for (name, entry) in entries.filter(|(_, entry)| entry.is_table()) {
            *entry = workspace[if section == "package" { "package" } else { "dependencies" }][name].clone();
            if let Some(Value::String(path)) = entry.get_mut("path") {
                *path = crate::root().join(&path).display().to_string();
            }
        }
    }
    manifest.insert("workspace".into(), Table::new().into());
    Ok(manifest.to_string())
}
