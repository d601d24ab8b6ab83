//! A strategy as plain data.

use std::sync::Arc;

use retrograde_core_types::saved::{Reader, Restored, Unreadable, require};
use retrograde_core_types::{Ends, Problem, Saved, SavedFeatures, SavedStages, Search, Source};
use retrograde_numerics::Grid;
use serde::{Deserialize, Serialize};

use super::frame::Frame;
use super::layer::{Layer, Link};
use super::quadrature::Quadrature;
use super::strategy::Strategy;
use crate::Scheme;
use crate::fitted::PlainFit;

/// Reads back the policies of regress-now, regress-later and control randomization for control.
pub const CONTROL_READER: Reader = Reader { form: "regression-control", restore };

#[derive(Serialize, Deserialize)]
struct PlainStrategy {
    scheme: Scheme,
    stages: SavedStages,
    features: SavedFeatures,
    search: Search,
    trusted: Vec<Vec<[f64; 2]>>,
    regions: Vec<Ends>,
    /// For all of the noise, the part that moves and the part that pays: the nodes of each source, and of a scattered rule.
    quadratures: [[usize; 2]; 3],
    /// From the last step back.
    layers: Vec<PlainLayer>,
}

#[derive(Serialize, Deserialize)]
struct PlainLayer {
    grid: Grid,
    is_open: bool,
    fit: PlainFit,
    link: Link,
    blocked: Vec<usize>,
    ends: [f64; 2],
}

pub(super) fn save(strategy: &Strategy) -> Option<Saved> {
    let Strategy { frame, layers, regions, search, trusted, whole, ahead, side } = strategy;
    let layer = |Layer { grid, is_open, fitted, link, blocked, ends }: &Layer| PlainLayer {
        grid: grid.clone(),
        is_open: *is_open,
        fit: PlainFit::of(fitted),
        link: *link,
        blocked: blocked.clone(),
        ends: *ends,
    };
    let plain = PlainStrategy {
        scheme: frame.scheme,
        stages: frame.stages.save(),
        features: frame.features.save(),
        search: search.clone(),
        trusted: trusted.clone(),
        regions: regions.clone(),
        quadratures: [whole, ahead, side].map(|own| [own.nodes, own.scattered]),
        layers: layers.iter().map(layer).collect(),
    };
    Saved::new(CONTROL_READER.form, &plain)
}

fn restore(saved: &Saved, problem: &Arc<dyn Problem>) -> Result<Restored, Unreadable> {
    let PlainStrategy { scheme, stages, features, search, trusted, regions, quadratures, layers } = saved.read()?;
    let spec = problem.spec();
    let steps = layers.len() + usize::from(scheme == Scheme::Later);
    require(spec.steps() == Some(steps) && trusted.len() == steps, "the number of steps")?;
    require(trusted.iter().all(|ends| ends.len() <= spec.controls.len()), "the range of the controls")?;
    search.check(spec)?;
    let frame = Frame::with_features(scheme, stages.restore(problem)?, |problem, _| features.restore(problem))?;
    let regressors = frame.features.count() + if scheme == Scheme::Randomized { frame.steered } else { 0 };
    let layer = |PlainLayer { grid, is_open, fit, link, blocked, ends }| {
        require(
            grid.axes().len() == frame.levelled.len() && blocked.iter().all(|&node| node < grid.size()),
            "a level",
        )?;
        Ok(Layer { fitted: fit.restore(regressors, grid.size())?, grid, is_open, link, blocked, ends })
    };
    let layers = layers.into_iter().map(layer).collect::<Result<_, Unreadable>>()?;
    let quadrature = |sources: &[Source], [nodes, scattered]: [usize; 2]| {
        let fits = (1..=4096).contains(&nodes) && (2..=4096).contains(&scattered) && scattered.is_multiple_of(2);
        require(fits, "the quadrature").map(|()| Quadrature::sized(sources, nodes, scattered))
    };
    let whole = quadrature(&spec.sources, quadratures[0])?;
    let ahead = quadrature(frame.stages.ahead().sources(), quadratures[1])?;
    let side = quadrature(frame.stages.side().map_or(&[], |side| side.sources()), quadratures[2])?;
    Ok(Restored::both(Strategy { frame: Arc::new(frame), layers, regions, search, trusted, whole, ahead, side }))
}
