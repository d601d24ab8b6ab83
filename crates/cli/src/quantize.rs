//! `retrograde quantize`.

use retrograde::model_file::parse_law;
use serde_json::json;

use crate::arguments::QuantizeRequest;
use crate::outcome::{Failure, Report};

pub fn run(request: &QuantizeRequest, seed: u64) -> Result<Report, Failure> {
    let quantizer = retrograde::quantize(&parse_law(&request.law)?, request.points, request.size, seed)?;
    let points: Vec<_> = quantizer.points.outer_iter().map(|point| point.to_vec()).collect();
    let json = json!({ "points": points, "weights": quantizer.weights.to_vec(), "distortion": quantizer.distortion() });
    Ok(Report::new(quantizer.write_grid(), json))
}
