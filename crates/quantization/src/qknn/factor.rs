//! Takes an expectation over several noisy states apart into small operators that act in turn.
//!
//! States that share neither noise nor coordinates are independent. Correlated prices share noise only, and are
//! independent once its outcome is given: their expectation is a weighted sum of such products.

use std::sync::Arc;

use ndarray::{ArrayD, ArrayViewD};
use retrograde_core_types::{Chance, Coordinate, Source, Stages};
use retrograde_numerics::Grid;

use super::effort::Effort;
use super::integrator::{Integrator, product};
use super::operator::Operator;
use super::store::Table;
use crate::quadrature;

/// An operator with more entries than this takes more memory than it is worth.
const MOST_ENTRIES: usize = 8_000_000;

const MOST_BRANCHES: f64 = 5_000.0;

/// The name of an array's axis while it turns from next states to post-decision coordinates.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Label {
    Next(usize),
    Post(usize),
}

/// Noisy states that are independent of all others.
pub(super) struct Group {
    pub states: Vec<usize>,
    /// For each outcome of the noise that they share, its weight and the factors that then act in turn.
    branches: Vec<(f64, Vec<Factor>)>,
}

/// Some next states as a random function of some post-decision coordinates.
struct Part {
    states: Vec<usize>,
    coordinates: Vec<usize>,
    chance: Chance,
}

struct Factor {
    part: Arc<Part>,
    integrator: Integrator,
    /// The last operator that was built, and the calendar of its step.
    built: Option<(Operator, Vec<f64>)>,
}

/// `None` if the noise acts on a state that is settled by the decision.
pub(super) fn groups(stages: &Stages, effort: Effort) -> Option<Vec<Group>> {
    let post = stages.post();
    let noisy = (0..stages.problem().spec().states.len()).filter(|&state| !post.contains(&Coordinate::Settled(state)));
    let singles = noisy.map(|state| Part::new(stages, vec![state])).collect::<Option<Vec<_>>>()?;
    let group = |whole: Part| {
        let (integrator, states) = (Integrator::new(&whole.chance, effort, true), whole.states.clone());
        let branches = whole.branches(stages, effort);
        let joint = || vec![(1.0, vec![Factor { part: Arc::new(whole), integrator, built: None }])];
        Group { states, branches: branches.unwrap_or_else(joint) }
    };
    let linked = |a: &Part, b: &Part| {
        a.shares_coordinates(b) || a.chance.draws().iter().any(|draw| b.chance.draws().contains(draw))
    };
    Some(merged(stages, singles, linked)?.into_iter().map(group).collect())
}

/// Joins the parts that are `linked`, directly or through others.
fn merged(stages: &Stages, parts: Vec<Part>, linked: impl Fn(&Part, &Part) -> bool) -> Option<Vec<Part>> {
    let mut done = Vec::<Part>::new();
    for own in parts {
        let others: Vec<_> = done.extract_if(.., |other| linked(other, &own)).flat_map(|other| other.states).collect();
        let mut states = [others, own.states.clone()].concat();
        states.sort_unstable();
        done.push(if states == own.states { own } else { Part::new(stages, states)? });
    }
    Some(done)
}

impl Part {
    fn new(stages: &Stages, states: Vec<usize>) -> Option<Self> {
        let (post, chance) = (stages.post(), stages.ahead().part(&states, false)?);
        let coordinates: Vec<_> = (0..post.len()).filter(|&at| chance.uses_coordinate(at)).collect();
        let separable = coordinates.iter().all(|&at| !matches!(post[at], Coordinate::Settled(_)));
        separable.then_some(Self { states, coordinates, chance })
    }

    fn shares_coordinates(&self, other: &Self) -> bool {
        self.coordinates.iter().any(|at| other.coordinates.contains(at))
    }

    /// The branches over the noise that its smaller parts share, if it has such parts.
    fn branches(&self, stages: &Stages, effort: Effort) -> Option<Vec<(f64, Vec<Factor>)>> {
        let singles = self.states.iter().map(|&state| Self::new(stages, vec![state])).collect::<Option<_>>()?;
        let parts: Vec<_> = merged(stages, singles, Self::shares_coordinates)?.into_iter().map(Arc::new).collect();
        let draws = self.chance.draws();
        let is_shared =
            |row: &usize| parts.iter().filter(|part| part.chance.draws().contains(&draws[*row])).count() > 1;
        let shared: Vec<_> = (0..draws.len()).filter(is_shared).collect();
        // Branches over one source cost little more than that source alone, so they afford rules as fine as its own.
        let nodes =
            effort.quadrature(if shared.len() == 1 && parts.len() + 1 >= draws.len() { 1 } else { draws.len() }, true);
        let rule = |&row: &usize| match &self.chance.sources()[row] {
            Source::Fixed(law) => Some(quadrature(law, nodes)),
            Source::Varying(_) => None,
        };
        let rules = shared.iter().map(rule).collect::<Option<Vec<_>>>()?;
        let branch = |(outcome, weight): (Vec<f64>, f64)| {
            let factor = |part: &Arc<Self>| {
                let given =
                    |row: usize| Some(outcome[shared.iter().position(|&at| draws[at] == part.chance.draws()[row])?]);
                Factor {
                    part: part.clone(),
                    integrator: Integrator::with_nodes(&part.chance, nodes, 0, given),
                    built: None,
                }
            };
            (weight, parts.iter().map(factor).collect())
        };
        let few = rules.iter().map(|rule| rule.len() as f64).product::<f64>() <= MOST_BRANCHES;
        (few && parts.len() > 1).then(|| product(&rules).into_iter().map(branch).collect())
    }
}

impl Group {
    /// Takes the expectation along the axes of `array` that are its states, and renames the axes in `labels`.
    /// `None` if an operator is not worth building, or is not a number.
    pub fn apply(
        &mut self,
        step: usize,
        post: &Grid,
        next: &Table,
        array: ArrayViewD<f64>,
        labels: &mut Vec<Label>,
    ) -> Option<ArrayD<f64>> {
        let (before, mut total) = (labels.clone(), None::<ArrayD<f64>>);
        for (weight, factors) in &mut self.branches {
            labels.clone_from(&before);
            let (first, rest) = factors.split_first_mut()?;
            let start = first.apply(step, post, next, array.view(), labels)?;
            let mut mean =
                rest.iter_mut().try_fold(start, |mean, factor| factor.apply(step, post, next, mean.view(), labels))?;
            match &mut total {
                Some(total) => total.scaled_add(*weight, &mean),
                None => {
                    mean *= *weight;
                    total = Some(mean);
                }
            }
        }
        total
    }
}

impl Factor {
    fn apply(
        &mut self,
        step: usize,
        post: &Grid,
        next: &Table,
        array: ArrayViewD<f64>,
        labels: &mut Vec<Label>,
    ) -> Option<ArrayD<f64>> {
        let leading: Vec<_> = self.part.states.iter().map(|&state| Label::Next(state)).collect();
        let array = arranged(array, labels, &leading);
        labels.splice(..leading.len(), self.part.coordinates.iter().map(|&at| Label::Post(at)));
        Some(self.operator(step, post, next)?.apply(&array))
    }

    fn operator(&mut self, step: usize, post: &Grid, next: &Table) -> Option<&Operator> {
        let Part { states, coordinates, chance } = self.part.as_ref();
        let along =
            |grid: &Grid, axes: &[usize]| Grid::new(axes.iter().map(|&axis| grid.axes()[axis].clone()).collect());
        let (from, to, beyond) = (along(post, coordinates), along(&next.grid, states), next.beyond());
        let calendar = chance.calendar(step);
        self.built.take_if(|(known, dates)| {
            (&known.from, &known.to, known.beyond, &*dates) != (&from, &to, beyond, &calendar)
        });
        let entries = from.size() * to.size().min(self.integrator.size() << (2 * states.len()));
        // Building one costs about twice what one use of the general path does.
        let worthwhile = states.len() == 1 || post.size() > from.size();
        if self.built.is_none() && entries <= MOST_ENTRIES && worthwhile {
            let place = (coordinates.as_slice(), post.axes().len());
            self.built = Operator::new(chance, &self.integrator, step, place, from, (to, beyond)).zip(Some(calendar));
        }
        self.built.as_ref().map(|(operator, _)| operator)
    }
}

/// Brings the axes named `leading` to the front.
pub(super) fn arranged<'a>(
    array: ArrayViewD<'a, f64>,
    labels: &mut Vec<Label>,
    leading: &[Label],
) -> ArrayViewD<'a, f64> {
    let mut order: Vec<_> = (0..labels.len()).collect();
    order.sort_by_key(|&axis| leading.iter().position(|label| *label == labels[axis]).unwrap_or(usize::MAX));
    *labels = order.iter().map(|&axis| labels[axis]).collect();
    array.permuted_axes(order)
}
