//! Marks a feedback for a continuous-time plant.
//!
//! Its cost comes from integrating the closed loop. How far that is above the optimum comes from one step of policy
//! improvement along the same path: what a better control would save at each moment, added up.

mod closed_loop;

use std::sync::Arc;

use retrograde_core_types::{Block, Plant, PlantFit, SolveError, Solver, Watch};
use retrograde_expr::{Expr, evaluate};
use retrograde_numerics::LeastSquares;

use self::closed_loop::ClosedLoop;
use crate::levels::{Marker, Standing, check_tolerance, climb};
use crate::{Ending, Tolerance};

/// A feedback, its value and their errors. In a game, values are the mean over the agents.
#[derive(Clone, Debug)]
pub struct PlantAnswer {
    /// The best estimate of the optimal value at the initial state.
    pub value: f64,
    /// How far the optimal value may be from it.
    pub value_error: f64,
    /// What the feedback earns on the plant, if the plant's rates are known.
    pub policy_value: Option<f64>,
    /// For each control, its gain on each thing that its agent observes: near the origin it is minus their products' sum.
    pub gains: Vec<Vec<f64>>,
    /// The tolerance, in the payoff's units.
    pub tolerance: f64,
    /// Why refinement ended.
    pub ending: Ending,
    /// The feedback, and what was learned.
    pub fit: PlantFit,
}

impl PlantAnswer {
    /// Whether the error is within the tolerance.
    pub fn is_accurate(&self) -> bool {
        self.value_error <= self.tolerance
    }
}

/// Solves `plant` to `tolerance`. If `watch` stops it, it returns the best answer so far, if there is one.
pub fn refine_plant(
    plant: &Arc<Plant>,
    solver: &dyn Solver<Plant, PlantFit>,
    tolerance: Tolerance,
    watch: &Watch,
) -> Result<PlantAnswer, SolveError> {
    check_tolerance(tolerance)?;
    let mut driver = Driver { plant, tolerance, fit: None, best: None };
    let (answer, ending) = climb(solver.start(plant.clone(), 0, watch)?.as_mut(), &mut driver, watch)?;
    Ok(PlantAnswer { ending, ..answer })
}

struct Driver<'a> {
    plant: &'a Plant,
    tolerance: Tolerance,
    fit: Option<PlantFit>,
    /// A larger basis can do worse, so the answer with the least error is kept.
    best: Option<PlantAnswer>,
}

impl Driver<'_> {
    fn learned_cost(&self, fit: &PlantFit) -> f64 {
        mean(fit.agents.iter().map(|agent| at(self.plant, &agent.cost_to_go, &self.plant.initial)))
    }

    fn answer(&self, fit: PlantFit) -> Result<PlantAnswer, SolveError> {
        let (plant, learned) = (self.plant, self.learned_cost(&fit));
        let (cost, value_error, policy) = if plant.rates.is_some() {
            let closed = ClosedLoop::new(plant, &fit.feedback)?;
            let (cost, regret) = (mean(closed.costs.iter().copied()), closed.regret()?);
            let (cost_error, is_game) = (1e-6 * cost.abs(), plant.agents.len() > 1);
            // An agent's own error costs it little, but the others' errors move its cost at first order.
            let (best, error) = if is_game {
                (cost, regret.max((cost - learned).abs()))
            } else {
                (cost - regret.min(0.5 * cost.abs()), regret)
            };
            (best, error + cost_error, Some(cost))
        } else {
            (
                learned,
                3.0 * mean(fit.agents.iter().map(|agent| agent.bellman_error)) / plant.discount_rate.powi(2),
                None,
            )
        };
        let sign = -plant.objective.sign();
        Ok(PlantAnswer {
            value: sign * cost,
            value_error,
            policy_value: policy.map(|cost| sign * cost),
            gains: gains(plant, &fit.feedback),
            tolerance: self.tolerance.amount(cost, 0.0),
            ending: Ending::Met,
            fit,
        })
    }
}

impl Marker for Driver<'_> {
    type Fit = PlantFit;
    type Answer = PlantAnswer;

    fn receive(&mut self, fit: PlantFit) -> Standing {
        let value = -self.plant.objective.sign() * self.learned_cost(&fit);
        self.fit = Some(fit);
        Standing { value, error: None, promising: true }
    }

    fn mark(&mut self, _: &Watch) -> Result<PlantAnswer, SolveError> {
        let fit = self.fit.clone().ok_or_else(|| SolveError::Diverged("the method gave no fit".into()))?;
        let answer = match (self.answer(fit), self.best.take()) {
            (Ok(answer), Some(best)) if answer.value_error < best.value_error => answer,
            (_, Some(best)) => best,
            (answer, None) => answer?,
        };
        Ok(self.best.insert(answer).clone())
    }

    fn judge(answer: &PlantAnswer) -> (f64, bool) {
        (answer.value_error, answer.is_accurate())
    }
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

fn at(plant: &Plant, expr: &Expr, state: &[f64]) -> f64 {
    let bindings: Vec<_> =
        plant.states.iter().zip(state).map(|(variable, &value)| (variable.clone(), vec![value])).collect();
    evaluate(expr, &bindings).map_or(f64::NAN, |value| value[0])
}

fn gains(plant: &Plant, feedback: &[Expr]) -> Vec<Vec<f64>> {
    let (origin, mut gains) = (vec![0.0; plant.states.len()], vec![Vec::new(); feedback.len()]);
    let slopes = |exprs: &[Expr]| {
        let mut block = Block::scratch(exprs.len(), origin.len());
        let slopes = exprs.iter().flat_map(|expr| expr.gradient(&plant.states));
        block.as_mut_slice().iter_mut().zip(slopes).for_each(|(out, slope)| *out = at(plant, &slope, &origin));
        block
    };
    for (agent, &control) in plant.agents.iter().flat_map(|agent| agent.controls.iter().map(move |own| (agent, own))) {
        let mut fit = LeastSquares::new(agent.observes.len(), 1);
        fit.add(slopes(&agent.observes).view(), slopes(&[-&feedback[control]]).view());
        gains[control] = fit.solve().map_or(Vec::new(), |fit| fit.coefficients.row(0).to_vec());
    }
    gains
}
