//! `retrograde models`.

use retrograde::model_file::{BuiltIn, built_in};
use serde_json::json;

use crate::outcome::{Failure, Report, aligned};

pub fn run(name: Option<&str>) -> Result<Report, Failure> {
    if let Some(name) = name {
        let model = BuiltIn::named(name)?;
        let json = json!({ "name": model.name, "description": model.description(), "text": model.text });
        return Ok(Report::new(model.text.into(), json));
    }
    let rows: Vec<_> = built_in().iter().map(|model| (model.name, model.description())).collect();
    let models: Vec<_> =
        rows.iter().map(|(name, description)| json!({ "name": name, "description": description })).collect();
    Ok(Report::new(aligned(&rows), json!({ "models": models })))
}
