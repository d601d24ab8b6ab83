//! The back ends of a build: what each runs on, and how long a step of training takes there.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::product::Product;
use super::tables::{table, three_digits};
use crate::process::output;

/// The group of cases that name a back end.
pub const GROUP: &str = "backends";

#[derive(Deserialize, Serialize)]
pub struct Backend {
    name: String,
    /// A software adapter is said to be one.
    device: Option<String>,
    #[serde(default)]
    gpu: bool,
    /// Why it has no device.
    missing: Option<String>,
    #[serde(default)]
    steps: Vec<Step>,
}

#[derive(Deserialize, Serialize)]
struct Step {
    dimension: usize,
    batch: usize,
    seconds: f64,
}

pub fn measure(product: &Product) -> Result<Vec<Backend>> {
    #[derive(Deserialize)]
    struct List {
        backends: Vec<Backend>,
    }
    eprintln!("timing a step of training on each back end");
    let printed = output(product.command().args(["backends", "--time", "--json"]), &[0])?;
    Ok(serde_json::from_slice::<List>(&printed.stdout)?.backends)
}

/// Whether the arguments of a solve ask for no back end that is missing.
pub fn can_run(backends: &[Backend], solve: &str) -> bool {
    !backends.iter().any(|backend| backend.missing.is_some() && solve.contains(&format!("--backend {}", backend.name)))
}

pub fn table_of_steps(backends: &[Backend]) -> Option<String> {
    let rows = backends.iter().flat_map(|backend| {
        backend.steps.iter().map(|step| {
            let size = [step.dimension, step.batch].map(|size| size.to_string());
            [backend.name.clone(), size[0].clone(), size[1].clone(), three_digits(1e6 * step.seconds)]
        })
    });
    let device = |backend: &Backend| match (&backend.device, &backend.missing) {
        (Some(device), _) => format!("- `{}` ran on {device}.\n", backend.name),
        (_, why) => format!("- `{}` did not run: {}.\n", backend.name, why.as_deref().unwrap_or_default()),
    };
    let steps = table(["back end", "d", "batch", "microseconds a step"], rows)?;
    Some(format!("{steps}\n{}", backends.iter().map(device).collect::<String>()))
}
