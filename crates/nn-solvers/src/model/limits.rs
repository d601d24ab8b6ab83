//! The limits that a decision must meet: those of the problem, and fences around its dead ends.

use std::sync::Arc;

use retrograde_core_types::pilot::Pilot;
use retrograde_core_types::{Model, Problem, SolveError, Stages, Watch, is_affine};
use retrograde_expr::Expr;

/// The pilot searches over controls, which is too slow with more of them or of the states than this.
const MOST_FENCED: usize = 6;

/// An expression of the graph's states and controls that must not be above zero.
#[derive(Clone, Debug)]
pub(super) struct Limit {
    pub excess: Expr,
    /// The excess that counts as rounding in `f64`.
    pub tolerance: f64,
    pub controls: Vec<usize>,
    pub affine: bool,
}

impl Limit {
    /// The usual size of what it compares.
    pub fn size(&self) -> f64 {
        1e9 * self.tolerance
    }
}

pub(super) fn of(problem: &Arc<dyn Problem>, seed: u64, watch: &Watch) -> Result<Vec<Limit>, SolveError> {
    let (spec, graph) = (problem.spec(), problem.graph().expect("the problem was assessed"));
    let mut limits: Vec<Limit> = (graph.limits.iter().zip(&spec.limits))
        .map(|(excess, own)| Limit {
            excess: excess.clone(),
            tolerance: own.tolerance,
            controls: own.controls.clone(),
            affine: own.affine,
        })
        .collect();
    if limits.is_empty() || spec.stopping || spec.states.len().max(spec.controls.len()) > MOST_FENCED {
        return Ok(limits);
    }
    let stages = Pilot::explore(Stages::new(problem.clone())?, seed, watch)?.stages;
    for (state, next) in graph.next.iter().enumerate().filter(|(_, next)| !next.depends_on(&graph.sources)) {
        for (end, sign) in [(0, -1.0), (1, 1.0)] {
            let fence: Vec<f64> = (1..=spec.steps().unwrap_or(0)).map(|step| stages.fence(step, state)[end]).collect();
            let Some(size) = fence.iter().filter(|end| end.is_finite()).map(|end| end.abs()).reduce(f64::max) else {
                continue;
            };
            let uses = |&control: &usize| next.depends_on(&graph.controls[control..=control]);
            limits.push(Limit {
                excess: sign * (next - Expr::vector(fence).at(Model::step())),
                tolerance: 1e-10 * size.max(1e-9),
                controls: (0..graph.controls.len()).filter(uses).collect(),
                affine: is_affine(next, &graph.controls),
            });
        }
    }
    Ok(limits)
}
