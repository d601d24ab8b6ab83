//! Whatever is done to a file, the reader gives a model or a message.

mod common;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use retrograde_model_file::{ModelFile, built_in};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "", "\n", "\r", "\t", "\0", "\u{feff}", "é", "😀", "\"", "'", "\"\"\"", "\\", "\\u00e9", "[", "]", "{", "}", "(", ")",
    ",", ";", ".", "=", "#", "-", "*", "^", "0", "-1", "1e308", "inf", "nan", "true", "n", "dt", "steps", "price",
    "[]", "[1, 2]", "[[1, 2], [3, 4]]", "\"t\"", "\"price\"", "\"x\"", "\"0/0\"", "\"arange(3)\"", "{ csv = \"\" }",
    "\nsize = 2\n", "\ninteger = true\n", "\nvalues = [1]\n", "\nrange = [1, 0]\n", "\ncorrelation = 2\n",
    "\ntrain = \"brownian\"\n",
];

/// Where to edit, how many bytes to remove, what to put there, and whether it replaces a whole value instead.
type Edit = (Index, usize, &'static str, bool);

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    prop::collection::vec((any::<Index>(), 0..4usize, select(PIECES), any::<bool>()), 1..3)
}

fn mutated(text: &str, edits: &[Edit]) -> String {
    let mut text = text.to_string();
    for &(position, removed, piece, whole_value) in edits {
        let start = text.floor_char_boundary(position.index(text.len() + 1));
        let value = text[start..].find(" = ").filter(|_| whole_value).map(|offset| start + offset + 3);
        let range = match value {
            Some(value) => value..text[value..].find('\n').map_or(text.len(), |offset| value + offset),
            None => start..text.ceil_char_boundary(start + removed),
        };
        text.replace_range(range, piece);
    }
    text
}

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(config(3000))]

    #[test]
    fn mutated_models_never_panic(model in select(built_in()), edits in edits()) {
        let compile = |file: ModelFile| match (file.plant(), file.market()) {
            (Some(_), _) => file.compile_plant().map(drop),
            (_, Some(_)) => file.compile_market().map(drop),
            _ => file.compile().map(drop),
        };
        if let Err(error) = common::parse(&mutated(model.text, &edits), &[]).and_then(compile) {
            prop_assert!(error.to_string().starts_with("error: "));
        }
    }

    #[test]
    fn mutated_overrides_never_panic(edits in edits()) {
        let text = format!("{}parameters.a = 1", common::HEAD);
        if let Err(error) = common::parse(&text, &[&mutated("a = [1, \"2*dt\"]", &edits)]) {
            prop_assert!(error.line().is_some() && error.to_string().starts_with("error: "));
        }
    }

    #[test]
    fn mutated_tables_never_panic(edits in edits()) {
        let directory = tempfile::tempdir().unwrap();
        let csv = mutated("Title\n\na;\"b\"\n1,5;2\n\n-3;1.000,25\n", &edits);
        std::fs::write(directory.path().join("t.csv"), csv).unwrap();
        let text = format!("{}parameters.p = {{ csv = \"t.csv\", columns = [\"a\", \"b\"] }}", common::HEAD);
        match ModelFile::parse(&text, "model.toml", directory.path(), &[]) {
            Ok(file) => {
                let parameter = &file.model().parameters[0];
                prop_assert_eq!(parameter.value.iter().filter(|entry| entry.is_nan()).count(), parameter.gaps.len());
            }
            Err(error) => prop_assert!(error.to_string().contains("t.csv")),
        }
    }
}
