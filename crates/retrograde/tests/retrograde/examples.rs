//! The example models solve with no options, to the value on their first line.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use retrograde::{ModelFile, Settings, Silent, solve};

use crate::common::{answer, assert_solved};

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/models")
}

fn stated_value(path: &Path) -> f64 {
    let text = std::fs::read_to_string(path).unwrap();
    text.strip_prefix("# Optimal value: ").and_then(|rest| rest.split(' ').next()?.parse().ok()).unwrap()
}

fn solves(name: &str) {
    let path = folder().join(name.replace('_', "-")).with_extension("toml");
    let problem = ModelFile::open(&path, &[]).unwrap().compile().unwrap();
    assert_solved(&solve(Arc::new(problem), &Settings::default(), &Silent).unwrap().answer, stated_value(&path));
}

macro_rules! solve_each {
    ($($name:ident),* $(,)?) => {$(
        #[test]
        fn $name() {
            solves(stringify!($name));
        }
    )*};
}

solve_each! {
    battery,
    crane,
    currency_desk,
    export_terminal,
    gas_plant,
    growth,
    house_sale,
    pump_overhaul,
    quarry,
    ratchet_storage,
    reservoir,
    seat_pricing,
    spare_parts,
    take_or_pay,
}

#[test]
fn each_one_compiles_and_is_in_the_docs() {
    let docs = include_str!("../../../../docs/examples.md");
    let paths = folder().read_dir().unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "toml")) {
        ModelFile::open(&path, &[]).unwrap().compile().unwrap();
        assert!(stated_value(&path).is_finite());
        assert!(docs.contains(&format!("| `{}` |", path.file_stem().unwrap().display())), "{path:?}");
    }
}

#[test]
fn the_model_in_the_readme_solves() {
    let text = include_str!("../../../../README.md").split("```").find_map(|part| part.strip_prefix("toml")).unwrap();
    assert!(answer(text, "").is_accurate());
}
