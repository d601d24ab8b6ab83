//! One pass backward through the grids.

use std::sync::Arc;

use rayon::prelude::*;
use retrograde_core_types::saved::{FieldReader, Unreadable, require};
use retrograde_core_types::{
    Block, BsdeProblem, Distribution, Ends, Field, Saved, SolveError, Watch, ends_of_grid, readable,
};
use retrograde_numerics::Grid;
use serde::{Deserialize, Serialize};

/// The most steps whose tables are kept for later queries.
const MOST_KEPT: usize = 64;
const LANES: usize = 512;

/// `Y` before the obstacle and `Z`, on the nodes of one step.
#[derive(Clone, Serialize, Deserialize)]
struct Table {
    grid: Grid,
    /// A list of the values at all nodes for each of `Y` and the components of `Z`.
    rows: Vec<Vec<f64>>,
}

impl Table {
    fn read(&self, rows: usize, states: &Block) -> Block {
        let mut out = Block::scratch(rows, states.lanes());
        (0..rows).for_each(|row| self.grid.interpolate(&self.rows[row], states.as_slice(), out.row_mut(row)));
        out
    }
}

/// The tables of evenly spaced steps.
pub(super) struct Tables(Vec<Table>);

impl Field for Tables {
    fn steps(&self) -> usize {
        self.0.len()
    }

    fn at(&self, step: usize, states: &Block) -> Block {
        self.0[step].read(self.0[step].rows.len(), states)
    }

    fn save(&self) -> Option<Saved> {
        Saved::new(GRID_READER.form, &self.0)
    }

    fn region(&self, step: usize) -> Option<Ends> {
        Some(ends_of_grid(&self.0[step].grid))
    }
}

/// Reads back the fields of the backward scheme on grids.
pub const GRID_READER: FieldReader = FieldReader { form: "grid-field", restore };

fn restore(saved: &Saved, problem: &Arc<BsdeProblem>) -> Result<Arc<dyn Field>, Unreadable> {
    let tables: Vec<Table> = saved.read()?;
    let fits = |Table { grid, rows }: &Table| {
        (grid.axes().len(), rows.len()) == (problem.states(), 1 + problem.noises())
            && rows.iter().all(|row| row.len() == grid.size())
    };
    require(!tables.is_empty() && tables.iter().all(fits), "a table")?;
    Ok(Arc::new(Tables(tables)))
}

/// One node of the rule for a step of length one.
pub(super) struct Outcome {
    increment: Vec<f64>,
    /// Its weight in the mean, and then in each component of `Z`.
    weights: Vec<f64>,
}

/// The terminal value may have kinks and jumps, which later steps have smoothed.
pub(super) fn nodes_per_noise(problem: &BsdeProblem, is_last_step: bool) -> usize {
    let choices = if is_last_step { [48, 12, 6] } else { [5, 3, 3] };
    choices[problem.noises() - 1]
}

/// A product of Gauss rules.
pub(super) fn quadrature(problem: &BsdeProblem, nodes: usize) -> Result<Vec<Outcome>, SolveError> {
    let (noises, rule) = (problem.noises(), Distribution::STANDARD_NORMAL.gauss_rule(nodes));
    let mut identity = Block::filled(noises, noises, 0.0);
    identity.view_mut().diag_mut().fill(1.0);
    let mixing = problem.correlated(identity);
    if mixing.view().diag().iter().any(|pivot| *pivot < 1e-6) {
        return Err(SolveError::Unsuited("grids need noises that are not perfectly correlated".into()));
    }
    let outcome = |index: usize| {
        let picks = (0..noises).map(|noise| index / rule.len().pow(noise as u32) % rule.len());
        let weight: f64 = picks.clone().map(|pick| rule.weights[pick]).product();
        let mut scores: Vec<_> = picks.map(|pick| rule.nodes[pick]).collect();
        let increment = problem.correlated(Block::repeated(&scores, 1)).lane(0);
        // `Z` goes with the correlated increments, so the scores pass through the inverse of the transposed mixing.
        for noise in (0..noises).rev() {
            let later: f64 = (noise + 1..noises).map(|other| mixing.row(other)[noise] * scores[other]).sum();
            scores[noise] = (scores[noise] - later) / mixing.row(noise)[noise];
        }
        Outcome { increment, weights: [1.0].iter().chain(&scores).map(|score| weight * score).collect() }
    };
    Ok((0..rule.len().pow(noises as u32)).map(outcome).collect())
}

pub(super) struct Sweep<'a> {
    problem: &'a BsdeProblem,
    grids: Vec<Grid>,
    dt: f64,
    rule: Vec<Outcome>,
    last_rule: Vec<Outcome>,
}

impl<'a> Sweep<'a> {
    pub fn new(problem: &'a BsdeProblem, grids: Vec<Grid>) -> Result<Self, SolveError> {
        let rule = |is_last_step| quadrature(problem, nodes_per_noise(problem, is_last_step));
        Ok(Self {
            problem,
            dt: problem.horizon() / grids.len() as f64,
            grids,
            rule: rule(false)?,
            last_rule: rule(true)?,
        })
    }

    /// `Y(0)` for this many steps, and the tables.
    pub fn run(&self, watch: &Watch) -> Result<(f64, Tables), SolveError> {
        let steps = self.grids.len();
        let stride = (steps.div_ceil(MOST_KEPT)..).find(|&stride| steps.is_multiple_of(stride)).unwrap_or(1);
        let (mut kept, mut later, mut value) = (Vec::new(), None, f64::NAN);
        for (step, grid) in self.grids.iter().enumerate().rev() {
            watch.working("stepping back through the grids", steps - 1 - step, steps)?;
            let firsts = (0..grid.size()).into_par_iter().step_by(LANES);
            let solve =
                |first| self.step_back(step, later.as_ref(), &grid.points(first, LANES.min(grid.size() - first)));
            let parts: Vec<_> = firsts.map(solve).collect();
            let row = |row| mended(parts.iter().flat_map(|part| part.row(row)).copied().collect());
            let rows = (0..=self.problem.noises()).map(row).collect::<Option<_>>();
            let table = Table { grid: grid.clone(), rows: rows.ok_or_else(|| self.failure(step, later.as_ref()))? };
            if step == 0 {
                let start = self.problem.initial(1);
                value = self.reflected(0.0, &start, self.step_back(0, later.as_ref(), &start)).row(0)[0];
            }
            kept.extend(step.is_multiple_of(stride).then(|| table.clone()));
            later = Some(table);
        }
        kept.reverse();
        if value.is_finite() { Ok((value, Tables(kept))) } else { Err(self.failure(0, later.as_ref())) }
    }

    fn reflected(&self, time: f64, states: &Block, mut values: Block) -> Block {
        if let Some(obstacle) = self.problem.obstacle(time, states) {
            let pairs = values.row_mut(0).iter_mut().zip(obstacle.row(0));
            pairs.for_each(|(value, &floor)| *value = if *value < floor { floor } else { *value });
        }
        values
    }

    /// `Y` before the obstacle and `Z` at `states`, given the next step's table or, without one, the terminal value.
    fn step_back(&self, step: usize, later: Option<&Table>, states: &Block) -> Block {
        let (problem, dt, lanes) = (self.problem, self.dt, states.lanes());
        let (time, mut y_z) = (step as f64 * dt, Block::filled(1 + problem.noises(), lanes, 0.0));
        for outcome in if later.is_some() { &self.rule } else { &self.last_rule } {
            let next = problem.next(time, dt, states, &self.increments(outcome, lanes));
            let values = match later {
                Some(table) => self.reflected(time + dt, &next, table.read(1, &next)),
                None => problem.terminal(&next),
            };
            for (row, &weight) in outcome.weights.iter().enumerate() {
                let weight = if row == 0 { weight } else { weight / dt.sqrt() };
                y_z.row_mut(row).iter_mut().zip(values.row(0)).for_each(|(sum, value)| *sum += weight * value);
            }
        }
        // Newton's method on the implicit equation for `Y`, which a stiff driver needs.
        let means = y_z.part(0..1);
        for _ in 0..20 {
            let (tangent, mut has_settled) = (problem.linearised(time, states, &y_z), true);
            for (lane, y) in y_z.row_mut(0).iter_mut().enumerate() {
                let (mean, gain) = (means.row(0)[lane], tangent.row(0)[lane] * dt);
                let change = (mean + gain - *y) / (1.0 - tangent.row(1)[lane] * dt).max(0.5);
                *y += change;
                has_settled &= change.is_nan() || change.abs() <= 1e-6 * (mean.abs() + gain.abs());
            }
            if has_settled {
                break;
            }
        }
        y_z
    }

    fn increments(&self, outcome: &Outcome, lanes: usize) -> Block {
        Block::repeated(&outcome.increment.iter().map(|unit| unit * self.dt.sqrt()).collect::<Vec<_>>(), lanes)
    }

    /// Why most nodes of a step have no value: a key of the model, or else the scheme.
    fn failure(&self, step: usize, later: Option<&Table>) -> SolveError {
        let (problem, grid, time) = (self.problem, &self.grids[step], step as f64 * self.dt);
        let (nodes, still) = (grid.points(0, grid.size()), vec![0.0; problem.noises()]);
        let y_z = later.map(|table| table.read(table.rows.len(), &nodes));
        let explain = |node: usize| {
            let y_z = y_z.as_ref().map_or_else(|| vec![1.0; 1 + still.len()], |y_z| y_z.lane(node));
            let time = if later.is_some() { time } else { problem.horizon() };
            let is_sane = y_z.iter().all(|number| number.abs() < 1e10);
            is_sane.then(|| problem.explain(time, self.dt, &nodes.lane(node), &y_z, &still))?
        };
        let diverged = || SolveError::Diverged(format!("the solution grew without bound near time {}", readable(time)));
        (0..grid.size()).step_by(1 + grid.size() / 64).find_map(explain).map_or_else(diverged, SolveError::Problem)
    }
}

/// Nodes in the far tails may lie outside the model's domain; they take a neighbour's value. `None` if many do.
fn mended(mut values: Vec<f64>) -> Option<Vec<f64>> {
    let sound = values.iter().filter(|value| value.is_finite()).count();
    let mut last = *values.iter().find(|value| value.is_finite()).filter(|_| 3 * sound >= 2 * values.len())?;
    for value in &mut values {
        last = if value.is_finite() { *value } else { last };
        *value = last;
    }
    Some(values)
}
