//! Q-learning in continuous time (Mehta and Meyn 2009).
//!
//! The Q-function is `H(x, u) = c(x, u) + grad J . f(x, u)`. It is learned from states and inputs alone: a plant's
//! dynamics serve only to make the trajectory.

mod batch;
mod class;
mod convex;
mod online;
mod smoothing;

use std::sync::Arc;

use ndarray::Array1;
use rayon::prelude::*;
use retrograde_core_types::{Agent, Learned, Model, Plant, PlantFit, Record, Refinement, SolveError, Solver, Watch};
use retrograde_expr::{Expr, substitute};

pub use self::batch::Observations;
pub use self::class::QClass;
pub use self::online::OnlineQ;
use crate::terms::monomials;

const FIRST_SAMPLES: usize = 1 << 12;
const MOST_SAMPLES: usize = 1 << 18;
const MOST_TERMS: usize = 100;
const LAST_LEVEL: usize = 7;
const LAST_LEVEL_OF_GAME: usize = 2;

/// Agents answer each other until no coefficient moves by more than this share of the largest.
const SETTLED: f64 = 1e-6;
const MOST_ROUNDS: usize = 60;

/// How the Bellman error is made small.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// Its mean square over the whole trajectory is minimised.
    #[default]
    Batch,
    /// The same, as the trajectory comes.
    Online,
    /// A quadratic program is solved.
    Convex,
}

/// Q-learning, as its settings. Each level adds polynomials of a higher degree to the basis that the model gives.
#[derive(Clone, Copy, Debug, Default)]
pub struct QLearning {
    /// Which form.
    pub form: Form,
    /// Fixes the degree of the feedback that the polynomials allow. At 0 there are none.
    pub degree: Option<usize>,
}

impl QLearning {
    /// The names that [`QLearning::set`] takes.
    pub const OPTIONS: [&str; 2] = ["form", "degree"];

    /// Sets an option from its text.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), SolveError> {
        let wrong = |wanted: &str| SolveError::Settings(format!("the option `{name}` is {wanted}, not `{value}`"));
        match (name, value) {
            ("form", "batch") => self.form = Form::Batch,
            ("form", "online") => self.form = Form::Online,
            ("form", "convex") => self.form = Form::Convex,
            ("form", _) => return Err(wrong("batch, online or convex")),
            ("degree", _) => self.degree = Some(value.parse::<u8>().map_err(|_| wrong("a small whole number"))?.into()),
            _ => return Err(SolveError::Settings(format!("q-learning has no option `{name}`"))),
        }
        Ok(())
    }

    /// The coefficients that one trajectory gives, and their Bellman error.
    pub fn learn(&self, class: &QClass, record: &Record, discount_rate: f64) -> Result<(Array1<f64>, f64), SolveError> {
        let observations = Observations::new(class, record, discount_rate)?;
        let theta = match self.form {
            Form::Batch => observations.least_error()?,
            Form::Convex => observations.convex()?,
            Form::Online => {
                let mut online = OnlineQ::new(class, discount_rate, observations.fading_rate);
                online.observe(record)?;
                online.coefficients().to_owned()
            }
        };
        let error = observations.error(theta.view());
        Ok((theta, error))
    }

    fn first_degree(&self, plant: &Plant) -> usize {
        self.degree.unwrap_or(usize::from(plant.agents[0].basis.is_empty()))
    }
}

/// The agent's own basis, and polynomials that allow a feedback of this degree; `None` if they are too many.
fn basis(plant: &Plant, agent: &Agent, degree: usize) -> Option<Vec<Expr>> {
    if degree == 0 {
        return Some(agent.basis.clone());
    }
    let count =
        |degree: usize| (1..=degree).fold(1.0, |count, own| count * (agent.observes.len() + own) as f64 / own as f64);
    if count(2 * degree) + count(degree) * agent.controls.len() as f64 > MOST_TERMS as f64 + 0.5 {
        return None;
    }
    let polynomials = |degree| [vec![Expr::scalar(1.0)], monomials(&agent.observes, degree, MOST_TERMS)].concat();
    let steered = |&control: &usize| polynomials(degree).into_iter().map(move |term| term * &plant.controls[control]);
    let added = polynomials(2 * degree).into_iter().chain(agent.controls.iter().flat_map(steered));
    Some(agent.basis.iter().cloned().chain(added.filter(|term| !agent.basis.contains(term))).collect())
}

fn classes(plant: &Plant, degree: usize) -> Result<Vec<QClass>, SolveError> {
    let refusal =
        || SolveError::Unsuited(format!("a polynomial basis would have more than {MOST_TERMS} terms; give a `basis`"));
    plant
        .agents
        .iter()
        .map(|agent| Ok(QClass::new(plant, agent, basis(plant, agent, degree).ok_or_else(refusal)?)?))
        .collect()
}

impl Solver<Plant, PlantFit> for QLearning {
    fn name(&self) -> &'static str {
        "q-learning"
    }

    fn assess(&self, plant: &Arc<Plant>) -> Result<String, SolveError> {
        if classes(plant, self.first_degree(plant))?[0].basis().is_empty() {
            return Err(SolveError::Settings("with `degree` 0 the model must give a `basis`".into()));
        }
        Ok(match (&plant.record, plant.agents.len()) {
            (Some(_), _) => "it learns from the recorded trajectory".into(),
            (None, 1) => "it learns from one probed trajectory".into(),
            (None, agents) => format!("{agents} agents take turns to probe, and learn their best responses"),
        })
    }

    fn start(&self, plant: Arc<Plant>, _: u64, _: &Watch) -> Result<Box<dyn Refinement<PlantFit>>, SolveError> {
        self.assess(&plant)?;
        // Until an agent has learned, it keeps whatever feedback its probe has.
        let feedback = substitute(&plant.probes, &[(Model::step(), 0.0.into())]);
        Ok(Box::new(Levels { settings: *self, plant, feedback, level: 0 }))
    }
}

struct Levels {
    settings: QLearning,
    plant: Arc<Plant>,
    feedback: Vec<Expr>,
    level: usize,
}

impl Levels {
    /// The trajectory while one agent probes and the others follow their feedback. To that agent they are then part of
    /// the plant, whereas their probes would be a disturbance that it cannot see.
    fn experiment(&self, agent: &Agent, watch: &Watch) -> Result<Record, SolveError> {
        let mut inputs = self.feedback.clone();
        agent.controls.iter().for_each(|&control| inputs[control] = self.plant.probes[control].clone());
        let mut samples = FIRST_SAMPLES << self.level.min(3);
        loop {
            watch.check()?;
            match self.plant.observe(&inputs, samples) {
                Err(_) if samples < MOST_SAMPLES => samples *= 4,
                record => return Ok(record?),
            }
        }
    }

    fn round(&self, classes: &[QClass], watch: &Watch) -> Result<Vec<(Array1<f64>, f64)>, SolveError> {
        let learn = |(agent, class): (&Agent, &QClass)| match &self.plant.record {
            Some(record) => self.settings.learn(class, record, self.plant.discount_rate),
            None => self.settings.learn(class, &self.experiment(agent, watch)?, self.plant.discount_rate),
        };
        self.plant.agents.par_iter().zip(classes).map(learn).collect::<Vec<_>>().into_iter().collect()
    }
}

impl Refinement<PlantFit> for Levels {
    fn refine(&mut self, watch: &Watch) -> Result<Option<PlantFit>, SolveError> {
        let plant = self.plant.clone();
        let is_game = plant.agents.len() > 1 && plant.record.is_none();
        let last = if self.is_fixed() {
            0
        } else if is_game {
            LAST_LEVEL_OF_GAME
        } else {
            LAST_LEVEL
        };
        let classes = match classes(&plant, self.settings.first_degree(&plant) + self.level) {
            Ok(classes) if self.level <= last => classes,
            Ok(_) | Err(SolveError::Unsuited(_)) => return Ok(None),
            Err(failure) => return Err(failure),
        };
        let (mut agents, mut rounds) = (Vec::<Learned>::new(), 0);
        loop {
            watch.working("learning", rounds, rounds + 1)?;
            let (results, before) = (self.round(&classes, watch)?, std::mem::take(&mut agents));
            for ((agent, class), (theta, bellman_error)) in plant.agents.iter().zip(&classes).zip(results) {
                let (controls, least) = class.minimum(theta.view());
                agent.controls.iter().zip(controls).for_each(|(&control, own)| self.feedback[control] = own);
                let terms = class.basis().iter().cloned().zip(theta).collect();
                agents.push(Learned { cost_to_go: least / plant.discount_rate, terms, bellman_error });
            }
            rounds += 1;
            if !is_game || rounds == MOST_ROUNDS || has_settled(&before, &agents) {
                break;
            }
        }
        self.level += 1;
        let turns = if is_game { format!(", {rounds} rounds of best responses") } else { String::new() };
        let effort = format!("{} basis functions{turns}", classes[0].basis().len());
        Ok(Some(PlantFit { feedback: self.feedback.clone(), agents, effort }))
    }

    fn is_fixed(&self) -> bool {
        self.settings.degree.is_some()
    }
}

fn has_settled(before: &[Learned], after: &[Learned]) -> bool {
    let coefficients =
        |agents: &[Learned]| Array1::from_iter(agents.iter().flat_map(|own| &own.terms).map(|term| term.1));
    let largest = |values: Array1<f64>| values.fold(0.0, |most, value| value.abs().max(most));
    !before.is_empty() && largest(coefficients(before) - coefficients(after)) <= SETTLED * largest(coefficients(after))
}
