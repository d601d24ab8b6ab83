//! Solves on ever finer grids, each from the answer on the one before.

use std::sync::Arc;

use retrograde_core_types::{Fault, Fit, Problem, Refinement, SolveError, Stages, ValueFunction, Watch, score};
use retrograde_numerics::Order;

use super::operator::OnGrid;
use super::{Layout, Surface, converge, rewards_at_nodes};
use crate::{Bellman, Greedy, Iteration, Lookahead, Tabular};

/// The grid is moved after the policy at most this many times in a row.
const MOST_MOVES: usize = 16;
const MOST_FAILURES: usize = 3;
const LAST_LEVEL: i32 = 12;

/// A start from which every policy seems to end in trouble gets grids up to this level before it is believed.
const LAST_RETRY: i32 = 2;

pub(crate) struct Levels {
    settings: Tabular,
    stages: Arc<Stages>,
    layout: Layout,
    level: i32,
    /// The levels at which cubic interpolation has failed to converge, and linear has taken its place.
    failures: usize,
    guess: Option<Arc<dyn ValueFunction>>,
}

/// The answer on one grid.
struct Solved {
    fit: Fit,
    guess: Arc<Surface>,
    converged: bool,
}

/// The size at `level` of something that starts and grows as the entry for `count` says.
fn grown(level: i32, count: usize, table: &[(f64, f64)]) -> usize {
    let (first, growth) = table[count.clamp(1, table.len()) - 1];
    (first * growth.powi(level)).round() as usize
}

impl Levels {
    pub fn new(settings: Tabular, problem: Arc<dyn Problem>, seed: u64, watch: &Watch) -> Result<Self, SolveError> {
        let stages = Arc::new(Stages::new(problem)?);
        let layout = Layout::new(stages.clone(), settings.quadrature, seed, watch)?;
        Ok(Self { guess: settings.start.clone(), settings, stages, layout, level: 0, failures: 0 })
    }

    /// The relative error that the iteration may leave.
    fn accuracy(&self) -> f64 {
        (2e-5 / 4f64.powi(self.level)).max(1e-10)
    }

    fn operator(&self, order: Order) -> Result<OnGrid, SolveError> {
        let (dimensions, sources) = (self.layout.dimensions(), &self.stages.problem().spec().sources);
        let nodes = grown(self.level, dimensions, &[(48.0, 2.0), (20.0, 1.5), (11.0, 1.35), (7.0, 1.25), (5.0, 1.2)]);
        let continuous = sources.iter().filter(|source| !source.is_discrete()).count();
        let outcomes = grown(self.level, continuous, &[(8.0, 1.5), (4.0, 1.3), (3.0, 1.2), (2.0, 1.2)]);
        let search = self.layout.search(5 + 2 * self.level as usize, 1e-3 * self.accuracy());
        let lookahead = Lookahead::new(self.stages.clone(), search, self.settings.quadrature, outcomes)?;
        let grid = self.layout.grid(nodes, 1.3f64.powi(self.level), order);
        let row = (lookahead.noise().size() as f64 * 3f64.powi(dimensions as i32)).min(grid.size() as f64);
        let megabytes = grid.size() as f64 * (250.0 + 30.0 * row) / 1e6;
        if megabytes > self.settings.memory as f64 {
            return Err(SolveError::Unsuited(format!(
                "a grid would take {megabytes:.0} MB, and the option `memory` allows {} MB",
                self.settings.memory
            )));
        }
        Ok(OnGrid::new(lookahead, grid))
    }

    /// Solves on one grid.
    fn solve(&mut self, order: Order, watch: &Watch) -> Result<Solved, SolveError> {
        let (operator, spec) = (self.operator(order)?, self.stages.problem().spec());
        let (size, sign) = (operator.size(), spec.objective.sign());
        let values = rewards_at_nodes(&operator.grid, self.guess.as_deref(), spec.objective, watch)?;
        let mut iteration = Iteration::starting_from(operator, self.settings.method, values);
        let converged = converge(&mut iteration, self.accuracy(), watch)?;
        let OnGrid { lookahead, grid, .. } = &iteration.bellman;
        let later = Arc::new(Surface::new(grid.clone(), iteration.values(), spec.objective));
        let reward = match iteration.bellman.discounts() {
            Some(_) => lookahead.choose(&spec.initial(1), later.as_ref()).scores.row(0)[0],
            None => iteration.residual()[iteration.bellman.start()],
        };
        let fit = Fit {
            value: sign * if score::is_trouble(reward) { f64::NEG_INFINITY } else { reward },
            policy: Arc::new(Greedy { lookahead: lookahead.clone(), later: later.clone() }),
            value_function: Some(later.clone()),
            effort: format!("{size} grid points, {} sweeps", iteration.sweeps()),
        };
        Ok(Solved { fit, guess: Arc::new(later.extended()), converged })
    }

    /// Settles where the grids lie, with linear interpolation, which finds the policy's shape safely.
    fn settle(&mut self, watch: &Watch) -> Result<(), SolveError> {
        for _ in 0..MOST_MOVES {
            let Solved { fit, guess, .. } = self.solve(Order::Linear, watch)?;
            self.guess = Some(guess);
            if !self.layout.follow(fit.policy.as_ref(), watch)? {
                return Ok(());
            }
        }
        Err(SolveError::Diverged(
            "the best policy kept leaving the grids, so the value may be unbounded; give the states a range".into(),
        ))
    }

    fn next_fit(&mut self, watch: &Watch) -> Result<Fit, SolveError> {
        if self.level == 0 {
            self.settle(watch)?;
        }
        let order = if self.failures < MOST_FAILURES { Order::Cubic } else { Order::Linear };
        let Solved { fit, guess, converged } = match self.solve(order, watch) {
            Ok(Solved { converged: false, .. }) | Err(SolveError::Diverged(_)) if order == Order::Cubic => {
                self.failures += 1;
                self.solve(Order::Linear, watch)?
            }
            solved => solved?,
        };
        if !converged && self.level > 0 {
            return Err(SolveError::Unsuited("a finer grid does not converge".into()));
        }
        self.guess = Some(guess);
        if self.level == 0 && fit.value.is_finite() {
            self.layout.follow(fit.policy.as_ref(), watch)?;
        }
        self.level += 1;
        Ok(fit)
    }
}

impl Refinement for Levels {
    fn refine(&mut self, watch: &Watch) -> Result<Option<Fit>, SolveError> {
        while self.level <= LAST_LEVEL {
            match self.next_fit(watch) {
                Err(SolveError::Unsuited(_)) if self.level > 0 => break,
                Ok(fit) if !fit.value.is_finite() && self.level <= LAST_RETRY => (),
                Ok(fit) if !fit.value.is_finite() => {
                    self.layout.follow(fit.policy.as_ref(), watch)?;
                    let risk = "every policy risks a state with no admissible control or no finite payoff";
                    return Err(self.layout.fault.take().unwrap_or_else(|| Fault::new(risk)).into());
                }
                fit => return fit.map(Some),
            }
        }
        Ok(None)
    }
}
