//! What `retrograde solve` says of a continuous-time model.

use retrograde::PlantAnswer;
use retrograde::core_types::{Learned, readable};
use serde_json::{Value, json};

use crate::solve::Summary;

impl From<PlantAnswer> for Summary {
    fn from(answer: PlantAnswer) -> Self {
        let is_accurate = answer.is_accurate();
        let PlantAnswer { value, value_error, policy_value, gains, tolerance, ending, fit } = answer;
        let listed = |gains: &Vec<f64>| gains.iter().map(|&gain| readable(gain)).collect::<Vec<_>>().join(", ");
        let mut rows = Vec::from_iter(policy_value.map(|value| ("policy", readable(value))));
        rows.push(("gains", gains.iter().map(listed).collect::<Vec<_>>().join("; ")));
        let agent = |agent: &Learned| {
            let (basis, coefficients): (Vec<_>, Vec<f64>) =
                agent.terms.iter().map(|(term, own)| (term.to_string(), own)).unzip();
            json!({ "basis": basis, "coefficients": coefficients, "bellman_error": agent.bellman_error })
        };
        let keys = vec![
            ("policy_value", policy_value.into()),
            ("policy_stderr", policy_value.map(|_| 0.0).into()),
            ("gains", json!(gains)),
            ("feedback", fit.feedback.iter().map(ToString::to_string).collect::<Value>()),
            ("agents", fit.agents.iter().map(agent).collect::<Value>()),
        ];
        Self { value, value_error, tolerance, paths: 0, effort: fit.effort, ending, is_accurate, rows, keys }
    }
}
