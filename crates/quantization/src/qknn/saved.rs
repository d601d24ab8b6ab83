//! A grid policy as plain data.

use std::borrow::Cow;
use std::sync::Arc;

use retrograde_core_types::saved::{Reader, Restored, Unreadable, require};
use retrograde_core_types::{Block, Chance, Problem, Saved, SavedStages, Search};
use retrograde_numerics::Grid;
use serde::{Deserialize, Serialize};

use super::integrator::Integrator;
use super::policy::{GridPolicy, Layer, Scan};
use super::store::{Cloud, Store, Table};

/// Reads Qknn's policies back.
pub const READER: Reader = Reader { form: "grid-policy", restore };

#[derive(Serialize, Deserialize)]
struct PlainPolicy<'a> {
    stages: SavedStages,
    search: Search,
    level: u8,
    /// The quadrature nodes for each source of the noise that moves the state, and of the noise that only pays.
    nodes: usize,
    side_nodes: Option<usize>,
    /// From the last step back.
    layers: Vec<PlainLayer<'a>>,
}

#[derive(Serialize, Deserialize)]
struct PlainLayer<'a> {
    value: PlainStore<'a>,
    continuation: Option<PlainTable<'a>>,
    controls: Option<Cow<'a, Block>>,
    scan: Scan,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum PlainStore<'a> {
    Table(PlainTable<'a>),
    Cloud { points: Cow<'a, Block>, values: Cow<'a, [f64]>, neighbours: usize },
}

#[derive(Serialize, Deserialize)]
struct PlainTable<'a> {
    grid: Grid,
    values: Cow<'a, [f64]>,
    logarithmic: bool,
    has_trend: bool,
}

impl<'a> PlainTable<'a> {
    fn of(Table { grid, values, logarithmic, trend }: &'a Table) -> Self {
        Self { grid: grid.clone(), values: values.into(), logarithmic: *logarithmic, has_trend: trend.is_some() }
    }

    fn restore(self, dimensions: usize) -> Result<Table, Unreadable> {
        let Self { grid, values, logarithmic, has_trend } = self;
        require(grid.axes().len() == dimensions && grid.size() == values.len(), "a table")?;
        Ok(Table { grid, values: values.into(), logarithmic, trend: None }.with_trend(has_trend && dimensions > 0))
    }
}

impl<'a> PlainLayer<'a> {
    fn of(Layer { value, continuation, controls, scan }: &'a Layer) -> Self {
        let value = match value {
            Store::Table(table) => PlainStore::Table(PlainTable::of(table)),
            Store::Cloud(Cloud { points, values, neighbours, .. }) => {
                PlainStore::Cloud { points: Cow::Borrowed(points), values: values.into(), neighbours: *neighbours }
            }
        };
        let controls = controls.as_ref().map(Cow::Borrowed);
        Self { value, continuation: continuation.as_ref().map(PlainTable::of), controls, scan: *scan }
    }

    fn restore(self, policy: &GridPolicy) -> Result<Layer, Unreadable> {
        let spec = policy.stages().problem().spec();
        let (size, value) = match self.value {
            PlainStore::Table(table) => (table.values.len(), Store::Table(table.restore(spec.states.len())?)),
            PlainStore::Cloud { points, values, neighbours } => {
                let is_finite = points.as_slice().iter().all(|entry| entry.abs() < 1e150);
                let fits = (points.rows(), points.lanes()) == (spec.states.len(), values.len());
                require(fits && is_finite && neighbours.min(values.len()) > 0, "a cloud of points")?;
                (values.len(), Store::Cloud(Cloud::new(&points, values.into(), neighbours)))
            }
        };
        let controls = self.controls.map(Cow::into_owned);
        require(controls.iter().all(|own| (own.rows(), own.lanes()) == (spec.controls.len(), size)), "a table")?;
        let continuation = self.continuation.map(|table| table.restore(policy.stages().post().len())).transpose()?;
        Ok(Layer { value, continuation, controls, scan: self.scan })
    }
}

pub(super) fn save(policy: &GridPolicy) -> Option<Saved> {
    let plain = PlainPolicy {
        stages: policy.stages().save(),
        search: policy.full.clone(),
        level: policy.level.try_into().ok()?,
        nodes: policy.direct.nodes,
        side_nodes: policy.side.as_ref().map(|side| side.nodes),
        layers: policy.layers.iter().map(PlainLayer::of).collect(),
    };
    Saved::new(READER.form, &plain)
}

fn restore(saved: &Saved, problem: &Arc<dyn Problem>) -> Result<Restored, Unreadable> {
    let PlainPolicy { stages, search, level, nodes, side_nodes, layers } = saved.read()?;
    require(problem.spec().steps() == Some(layers.len()), "the number of steps")?;
    search.check(problem.spec())?;
    let (stages, level) = (stages.restore(problem)?, level.into());
    let integrator = |chance: &Chance, nodes: usize| {
        let continuous = chance.sources().iter().filter(|source| !source.is_discrete()).count();
        require((1..=if continuous > 1 { 256 } else { 4096 }).contains(&nodes), "the quadrature")?;
        Ok::<_, Unreadable>(Integrator::with_nodes(chance, nodes, level, |_| None))
    };
    let direct = integrator(stages.ahead(), nodes)?;
    let side = stages.side().map(|side| integrator(side, side_nodes.unwrap_or(0))).transpose()?;
    let mut policy = GridPolicy::from_parts(stages, search, direct, side, level);
    policy.layers = layers.into_iter().map(|layer| layer.restore(&policy)).collect::<Result<_, _>>()?;
    Ok(Restored::both(policy))
}
