//! The figures of a fitted order book.

use std::time::Instant;

use retrograde_lob_sim::{Calibration, FlowFit, Shape};
use serde_json::{Map, Value, json};

/// The object that `calibrate --json` prints, for a fit that began at `started`.
pub fn calibration_json(fitted: &Calibration, seed: u64, started: Instant) -> Value {
    let flow = |own: &FlowFit| {
        let FlowFit { flow, orders, lots, distance, quantiles } = own;
        json!({ "flow": flow.to_string(), "orders": orders, "lots": lots, "distance": distance, "threshold": own.threshold(), "quantiles": quantiles })
    };
    let shape = |own: &Shape| {
        let Shape { name, observed, simulated } = own;
        json!({ "name": name, "observed": observed, "simulated": simulated, "means": own.means(), "distance": own.distance() })
    };
    json!({
        "events": (1..).zip(fitted.events).map(|(kind, rows)| (kind.to_string(), rows.into())).collect::<Map<_, _>>(),
        "duration": fitted.seconds,
        "levels": fitted.market.levels(),
        "tick": fitted.tick,
        "lot": fitted.lot,
        "spectral_radius": fitted.market.kernel.as_ref().map(|kernel| kernel.radius()),
        "flows": fitted.flows.iter().map(flow).collect::<Value>(),
        "shapes": fitted.shapes.iter().map(shape).collect::<Value>(),
        "notes": fitted.notes,
        "seed": seed,
        "seconds": started.elapsed().as_secs_f64(),
    })
}
