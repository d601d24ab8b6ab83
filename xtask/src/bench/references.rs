//! The independent answers in `benches/references.json`.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Number;

#[derive(Deserialize)]
pub struct Reference {
    /// A built-in model.
    pub model: String,
    set: BTreeMap<String, Number>,
    /// The exact answer of the model as written.
    pub reference: f64,
    /// How far that may be off.
    pub accuracy: f64,
    /// The number of the thesis's table that has this case.
    pub table: Option<String>,
    /// What the thesis prints, by column.
    #[serde(default)]
    pub thesis: Option<BTreeMap<String, f64>>,
}

impl Reference {
    fn settings(&self) -> impl Iterator<Item = String> {
        self.set.iter().map(|(name, value)| format!("{name}={value}"))
    }

    pub fn label(&self) -> String {
        Vec::from_iter([self.model.clone()].into_iter().chain(self.settings())).join(" ")
    }

    /// What follows `retrograde solve`.
    pub fn arguments(&self, time_limit: f64) -> Vec<String> {
        let settings = self.settings().map(|setting| format!("--set={setting}"));
        [self.model.clone(), format!("--time-limit={time_limit}")].into_iter().chain(settings).collect()
    }
}

pub fn all() -> Result<Vec<Reference>> {
    Ok(serde_json::from_slice(&std::fs::read(crate::root().join("benches/references.json"))?)?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_reference_is_of_a_built_in_model() {
        let references = super::all().unwrap();
        for reference in &references {
            let path = crate::root().join("crates/model-file/models").join(&reference.model).with_extension("toml");
            assert!(path.is_file(), "{}", reference.label());
        }
        assert_eq!(references[0].arguments(5.0), ["gas-storage", "--time-limit=5", "--set=a_in=0.06"]);
    }
}
