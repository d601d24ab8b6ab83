//! The whole solves to time, which are listed in `benches/cases/GROUP.toml`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

/// A tolerance holds 19 times in 20, so a single run is judged at this multiple of it.
pub const LUCK: f64 = 1.5;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// Starts with the group, once it has been read.
    pub name: String,
    /// What follows `retrograde solve`.
    pub solve: String,
    /// The true value.
    pub reference: f64,
    /// How far `reference` may itself be off.
    #[serde(default)]
    pub reference_error: f64,
    /// The relative accuracy that is asked for.
    #[serde(default = "usual_tolerance")]
    pub tolerance: f64,
    /// A script in `benches/peers/`, with its arguments.
    pub peer: Option<String>,
    /// Whether the peer's time includes its compilation.
    #[serde(default)]
    pub peer_compile_counts: bool,
}

fn usual_tolerance() -> f64 {
    0.002
}

impl Case {
    pub fn group(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    /// The distance from the reference, as a share of it.
    pub fn error(&self, value: f64) -> f64 {
        (value / self.reference - 1.0).abs()
    }

    /// Whether `value` may be within `distance` of the truth.
    pub fn is_within(&self, value: f64, distance: f64) -> bool {
        (value - self.reference).abs() <= distance + self.reference_error
    }
}

fn group(name: &str, text: &str) -> Result<Vec<Case>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Group {
        case: Vec<Case>,
    }
    let named = |case: Case| {
        ensure!(case.reference.is_normal(), "`{}`: errors are relative, so `reference` cannot be 0", case.name);
        Ok(Case { name: format!("{name}/{}", case.name), ..case })
    };
    toml::from_str::<Group>(text)?.case.into_iter().map(named).collect()
}

/// Every case, with the groups in order of name.
pub fn all() -> Result<Vec<Case>> {
    let entries = crate::root().join("benches/cases").read_dir()?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    paths.sort();
    let read =
        |path: &Path| group(&path.file_stem().unwrap_or_default().to_string_lossy(), &std::fs::read_to_string(path)?);
    let groups = paths.iter().map(|path| read(path).with_context(|| format!("in {}", path.display())));
    Ok(groups.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn listed_cases_have_their_own_names_and_files_that_exist() {
        let mut names = BTreeSet::new();
        for case in all().unwrap() {
            let first_word = |text: &str| text.split(' ').next().unwrap().to_string();
            let model = Some(first_word(&case.solve)).filter(|model| model.ends_with(".toml"));
            let script = case.peer.as_deref().map(|peer| format!("benches/peers/{}", first_word(peer)));
            for path in model.into_iter().chain(script) {
                assert!(crate::root().join(&path).is_file(), "{}: there is no {path}", case.name);
            }
            assert!(names.insert(case.name.clone()), "{} is listed twice", case.name);
        }
        assert!(!names.is_empty());
    }

    #[test]
    fn a_faulty_case_is_refused() {
        for (keys, says) in [("reference = 1\ntolerence = 1", "tolerence"), ("reference = 0", "cannot be 0")] {
            let error = group("g", &format!("[[case]]\nname = 'a'\nsolve = 'a'\n{keys}")).unwrap_err();
            assert!(error.to_string().contains(says), "{error}");
        }
    }
}
