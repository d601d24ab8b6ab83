//! What the tests share.

use std::path::Path;
use std::sync::Arc;

use retrograde::{Answer, ModelFile, Problem, Settings, Silent, solve};

/// The problem in the text of a model file.
pub fn problem(text: &str) -> Arc<dyn Problem> {
    let compiled = ModelFile::parse(text, "model.toml", Path::new(""), &[]).and_then(|file| file.compile());
    Arc::new(compiled.unwrap_or_else(|error| panic!("{error}")))
}

/// Default settings, but for options such as `"method=qknn points=40"`.
pub fn settings(options: &str) -> Settings {
    let pairs = options.split_whitespace().map(|option| option.split_once('=').unwrap());
    let mut settings =
        Settings { options: pairs.map(|(name, value)| (name.into(), value.into())).collect(), ..Settings::default() };
    settings.method = settings.options.remove("method");
    settings
}

#[track_caller]
pub fn answer(text: &str, options: &str) -> Answer {
    match solve(problem(text), &settings(options), &Silent) {
        Ok(solution) => solution.answer,
        Err(error) => panic!("{error}\nwith `{options}` on {text}"),
    }
}

/// Whether an answer has the true value. A tolerance is met 19 times in 20, so a single run gets half as much again.
pub fn is_solved(answer: &Answer, truth: f64) -> bool {
    let allowed = 1.5 * answer.tolerance;
    answer.is_accurate()
        && (answer.value - truth).abs() <= allowed
        && (answer.policy_value - truth).abs() <= allowed + 3.0 * answer.policy_stderr
}

#[track_caller]
pub fn assert_solved(answer: &Answer, truth: f64) {
    assert!(is_solved(answer, truth), "{truth} is not {answer:?}");
}
