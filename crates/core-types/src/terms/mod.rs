//! The terms of real contracts. Each is rewritten into a plain model, so no solver needs to know of it.

mod clock;
mod simplex;
mod timetable;
mod typical;

use retrograde_expr::{Expr, Shape, substitute};

pub use self::clock::Clock;
use crate::{Fault, Model};

/// The most substeps between two decisions.
pub const MOST_SUBSTEPS: usize = 10_000;

/// What ends a path early.
#[derive(Clone, Debug, PartialEq)]
pub struct Exit {
    /// A condition on time and state, tested at each decision and at the end.
    pub until: Expr,
    /// What is then paid, in place of all else.
    pub payoff: Expr,
}

/// What a [`Model`] may have beyond one decision, then one draw and one move, at each step.
#[derive(Clone, Debug, PartialEq)]
pub struct Terms {
    /// How many times the states move between decisions, with fresh noise and the control held.
    /// [`Terms::substep`] counts the moves.
    pub substeps: usize,
    /// What ends a path early.
    pub exit: Option<Exit>,
    /// The noises that are drawn before the decision, once a step.
    pub observed: Vec<Expr>,
    /// Vector controls, each with the total of its components.
    pub sums: Vec<(Expr, Expr)>,
    /// The step at which the states have their initial values.
    pub start: usize,
    /// Whether the noise is switched off, which gives the intrinsic value.
    pub noiseless: bool,
}

impl Default for Terms {
    fn default() -> Self {
        Self { substeps: 1, exit: None, observed: Vec::new(), sums: Vec::new(), start: 0, noiseless: false }
    }
}

impl Terms {
    /// The variable for the number of moves since the last decision. `next` and the laws may use it.
    pub fn substep() -> Expr {
        Expr::variable("substep#", Shape::Scalar)
    }
}

/// A model whose only term is its exit, and how to read it as the model that it came from.
#[derive(Clone, Debug)]
pub(crate) struct Unfolded {
    /// Its states are the original ones, then the observed noises, then the controls that are held.
    pub model: Model,
    pub clock: Clock,
    /// The original controls, in terms of the new model.
    pub controls: Vec<Expr>,
}

pub(crate) fn unfold(original: &Model) -> Result<Unfolded, Fault> {
    let mut model = original.clone();
    if model.terms.noiseless {
        typical::switch_off_noise(&mut model);
    }
    let controls = simplex::eliminate_sums(&mut model)?;
    let clock = timetable::spread_over_phases(&mut model)?;
    if let Some(going) = model.terms.exit.as_ref().map(|exit| exit.until.not()) {
        // What is allowed at a state where the path has ended does not matter, and may be nothing.
        let states: Vec<_> = model.states.iter().map(|state| state.variable.clone()).collect();
        decide_only_where(&mut model, &going, |domain| domain.depends_on(&states));
    }
    let controls = controls.iter().map(|control| clock.dated(control)).collect();
    Ok(Unfolded { model, clock, controls })
}

/// Lifts the constraints where `condition` fails, and there makes zero the only value of each control whose domain
/// `needs` that.
fn decide_only_where(model: &mut Model, condition: &Expr, needs: impl Fn(&Expr) -> bool) {
    for constraint in &mut model.constraints {
        constraint.condition = condition.not().or(&constraint.condition);
    }
    for control in &mut model.controls {
        let mut range = control.range.clone();
        if range.is_none() && control.values.is_none() {
            range = Some([f64::NEG_INFINITY, f64::INFINITY].map(Expr::scalar));
        }
        if range.iter().flatten().chain(&control.values).any(&needs) {
            control.range = range.map(|ends| ends.map(|end| condition.select(end, 0.0)));
            control.values = control.values.take().map(|values| condition.select(values, 0.0));
        }
    }
}

impl Model {
    /// Every expression that may use time, but for the states' ranges and training laws.
    fn expressions(&mut self) -> Vec<&mut Expr> {
        let mut all = vec![&mut self.discount, &mut self.running, &mut self.terminal];
        all.extend(self.noises.iter_mut().flat_map(|noise| noise.law.arguments_mut()));
        all.extend(self.states.iter_mut().map(|state| &mut state.next));
        for control in &mut self.controls {
            all.extend(control.range.iter_mut().flatten().chain(&mut control.values));
        }
        all.extend(self.constraints.iter_mut().map(|constraint| &mut constraint.condition));
        all.extend(self.stopping.iter_mut().flat_map(|stopping| [&mut stopping.payoff, &mut stopping.allowed]));
        all.extend(self.terms.exit.iter_mut().flat_map(|exit| [&mut exit.until, &mut exit.payoff]));
        all.extend(self.terms.sums.iter_mut().map(|(_, total)| total));
        all
    }
}

fn replace<'a>(exprs: impl IntoIterator<Item = &'a mut Expr>, replacements: &[(Expr, Expr)]) {
    exprs.into_iter().for_each(|expr| *expr = replaced(expr, replacements));
}

fn replaced(expr: &Expr, replacements: &[(Expr, Expr)]) -> Expr {
    substitute(std::slice::from_ref(expr), replacements).remove(0)
}

/// A variable that stands beside another. Messages show its place as the other's.
fn companion(variable: &Expr, role: &str, shape: Shape) -> Expr {
    Expr::variable(&format!("{variable}#{role}"), shape)
}
