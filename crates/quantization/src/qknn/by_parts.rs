//! Qknn on a sum of independent problems: a small grid for each, in place of one that is their product.

use std::sync::Arc;

use rayon::prelude::*;
use retrograde_core_types::saved::{Reader, Restored, Unreadable, require};
use retrograde_core_types::{
    Block, Ends, Fit, Part, Policy, Problem, Refinement, Saved, SolveError, Solver, ValueFunction, Watch,
};

use super::{Qknn, READER};

/// [`Qknn`] on each [`Part`] of a problem.
#[derive(Clone, Debug, Default)]
pub struct ByParts(pub Qknn);

impl ByParts {
    /// Reads its policies back.
    pub const READER: Reader = Reader { form: "grid-policies-by-parts", restore };
}

/// Each part, with the problem that it makes.
type Parts = Vec<(Part, Arc<dyn Problem>)>;

fn parts(problem: &dyn Problem) -> Result<Parts, SolveError> {
    let parts = Part::all(problem).ok_or_else(|| SolveError::Unsuited("the model has no independent parts".into()))?;
    parts.into_par_iter().map(|part| Ok(part.compile(problem).map(|own| (part, own))?)).collect()
}

impl Solver for ByParts {
    fn name(&self) -> &'static str {
        "qknn-by-parts"
    }

    fn assess(&self, problem: &Arc<dyn Problem>) -> Result<String, SolveError> {
        let parts = parts(problem.as_ref())?;
        parts.iter().try_for_each(|(_, own)| self.0.assess(own).map(drop))?;
        Ok(format!("the model is a sum of {} independent parts, and a grid covers each", parts.len()))
    }

    /// Past four states a grid is no match for networks, whether or not it fits.
    fn excels(&self, problem: &Arc<dyn Problem>) -> bool {
        Part::all(problem.as_ref()).is_some_and(|parts| parts.iter().all(|part| part.states.len() <= 4))
    }

    fn start(&self, problem: Arc<dyn Problem>, seed: u64, watch: &Watch) -> Result<Box<dyn Refinement>, SolveError> {
        let (parts, problems): (Vec<_>, Vec<_>) = parts(problem.as_ref())?.into_iter().unzip();
        let levels = problems.into_iter().map(|own| self.0.start(own, seed, watch)).collect::<Result<_, _>>()?;
        Ok(Box::new(Levels { parts, levels }))
    }
}

struct Levels {
    parts: Vec<Part>,
    levels: Vec<Box<dyn Refinement>>,
}

impl Refinement for Levels {
    /// It ends with the first part that has no room: an error that stands still would pass for convergence.
    fn refine(&mut self, watch: &Watch) -> Result<Option<Fit>, SolveError> {
        let fits = self.levels.iter_mut().map(|levels| levels.refine(watch)).collect::<Result<Option<Vec<_>>, _>>()?;
        let Some(fits) = fits else { return Ok(None) };
        let restored = |fit: &Fit| Restored { policy: fit.policy.clone(), value_function: fit.value_function.clone() };
        let sum = Arc::new(Sum(self.parts.iter().cloned().zip(fits.iter().map(restored)).collect()));
        Ok(Some(Fit {
            value: fits.iter().map(|fit| fit.value).sum(),
            effort: format!("{} parts, the first with {}", fits.len(), fits[0].effort),
            policy: sum.clone(),
            value_function: Some(sum),
        }))
    }

    fn is_sampled(&self) -> bool {
        self.levels.iter().any(|levels| levels.is_sampled())
    }

    fn is_fixed(&self) -> bool {
        self.levels.iter().any(|levels| levels.is_fixed())
    }
}

/// Each part with its own policy and value function.
struct Sum(Vec<(Part, Restored)>);

fn own_states(part: &Part, states: &Block) -> Block {
    let mut own = Block::scratch(part.states.len(), states.lanes());
    part.states.iter().enumerate().for_each(|(row, &state)| own.row_mut(row).copy_from_slice(states.row(state)));
    own
}

impl Policy for Sum {
    fn decide(&self, step: usize, states: &Block) -> Block {
        let mut controls = Block::scratch(self.0.iter().map(|(part, _)| part.controls.len()).sum(), states.lanes());
        for (part, solved) in &self.0 {
            let own = solved.policy.decide(step, &own_states(part, states));
            for (row, &control) in part.controls.iter().enumerate() {
                controls.row_mut(control).copy_from_slice(own.row(row));
            }
        }
        controls
    }

    fn save(&self) -> Option<Saved> {
        let policies: Option<Vec<_>> = self.0.iter().map(|(_, solved)| solved.policy.save()).collect();
        Saved::new(ByParts::READER.form, &policies?)
    }

    fn region(&self, step: usize) -> Option<Ends> {
        let mut ends = vec![[0.0; 2]; self.0.iter().map(|(part, _)| part.states.len()).sum()];
        for (part, solved) in &self.0 {
            part.states.iter().zip(solved.policy.region(step)?).for_each(|(&state, own)| ends[state] = own);
        }
        Some(ends)
    }
}

impl ValueFunction for Sum {
    fn value(&self, step: usize, states: &Block) -> Block {
        let mut total = Block::filled(1, states.lanes(), 0.0);
        for (part, solved) in &self.0 {
            if let Some(own) = &solved.value_function {
                total.view_mut().scaled_add(1.0, &own.value(step, &own_states(part, states)).view());
            }
        }
        total
    }
}

fn restore(saved: &Saved, problem: &Arc<dyn Problem>) -> Result<Restored, Unreadable> {
    let (policies, parts) = (saved.read::<Vec<Saved>>()?, parts(problem.as_ref())?);
    require(policies.len() == parts.len(), "the number of parts")?;
    let each = |((part, own), saved): ((Part, _), &Saved)| Ok((part, (READER.restore)(saved, &own)?));
    Ok(Restored::both(Sum(parts.into_iter().zip(&policies).map(each).collect::<Result<_, Unreadable>>()?)))
}
