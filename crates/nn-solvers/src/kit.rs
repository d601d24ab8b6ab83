//! The heads of one level of effort, and the pieces of graph that every method makes of them.

use std::sync::Arc;

use retrograde_core_types::Stream;
use retrograde_expr::{Expr, substitute};
use retrograde_neural::{Architecture, Engine};

use crate::compiler::{Dials, normal, uniform};
use crate::effort::Effort;
use crate::learning::{Head, Lattice, Learned, Table};
use crate::model::{Branch, Decision, Dynamics, Move, at};
use crate::{Form, Neural};

/// Missing a limit by its usual size costs this many times the usual size of a path's payoff.
const PENALTY: f64 = 10.0;
/// Above this many inputs, a value network has no shortcut: least squares would fit noise with it.
const MOST_SHORTCUT_INPUTS: usize = 40;

/// One of each for the amounts, the scores of the options, and the value.
#[derive(Clone)]
pub(crate) struct Parts<T> {
    pub amounts: T,
    pub scores: T,
    pub value: T,
}

/// What is learned for one step.
pub(crate) type Stage = Parts<Learned>;

/// What a graph of one step reads: that step's policy and the next one's value.
pub(crate) fn view(stages: &[Stage], step: usize) -> [&Learned; 3] {
    [&stages[step].amounts, &stages[step].scores, &stages[step + 1].value]
}

impl Parts<Arc<Head>> {
    pub fn all(&self) -> [&Head; 3] {
        [&self.amounts, &self.scores, &self.value]
    }
}

/// What all levels share.
#[derive(Clone)]
pub(crate) struct Plan {
    pub engine: Engine,
    pub dynamics: Arc<Dynamics>,
    pub settings: Neural,
    /// Of the policy, and of the value.
    pub forms: [Form; 2],
    pub lattices: Vec<Lattice>,
    /// The usual size of each amount.
    pub scales: Vec<f64>,
    /// Where each amount starts.
    pub idle: Vec<f64>,
}

pub(crate) struct Kit {
    pub plan: Plan,
    pub effort: Effort,
    pub heads: Parts<Arc<Head>>,
    /// How far the state is outside the region where the next step's value is trained.
    pub straying: Expr,
}

impl std::ops::Deref for Kit {
    type Target = Plan;

    fn deref(&self) -> &Plan {
        &self.plan
    }
}

impl Plan {
    /// A head with the hidden layers of `effort`.
    pub fn head(&self, name: &str, form: &Form, size: usize, tables: Vec<Table>, effort: &Effort) -> Head {
        let factors = self.dynamics.gather(&form.factors);
        Head::new(name, self.architecture(form, size, effort), self.dynamics.gather(&form.inputs), factors, tables)
    }

    pub fn architecture(&self, form: &Form, outputs: usize, effort: &Effort) -> Architecture {
        let (inputs, activation) = (form.inputs.len(), self.settings.activation);
        let hidden = vec![effort.width; if outputs == 0 || inputs == 0 { 0 } else { self.settings.layers }];
        Architecture { inputs, hidden, outputs, activation, shortcut: outputs > 1 || inputs <= MOST_SHORTCUT_INPUTS }
    }

    pub fn kit(&self, effort: Effort, straying: Expr) -> Kit {
        let Dynamics { choices, state, .. } = &*self.dynamics;
        let graph = self.dynamics.graph();
        let scored = |lattice: &Lattice| {
            let moves = |control: &usize| graph.next[lattice.state].depends_on(&graph.controls[*control..=*control]);
            let own =
                choices.contests().filter(|group| group.controls.iter().any(moves)).map(|group| group.scores.clone());
            own.reduce(|first, last| first.start..last.end).map(|options| Table::new(lattice, state, Some(options)))
        };
        let valued = self.lattices.iter().map(|lattice| Table::new(lattice, state, None)).collect();
        let [policy, value] = &self.forms;
        let heads = Parts {
            amounts: self.head("amounts", policy, choices.amounts.len(), Vec::new(), &effort).into(),
            scores: self
                .head("scores", policy, choices.scores, self.lattices.iter().filter_map(scored).collect(), &effort)
                .into(),
            value: self.head("value", value, 1, valued, &effort).into(),
        };
        Kit { plan: self.clone(), effort, heads, straying }
    }
}

impl Kit {
    /// A stage with idle amounts, equal scores and no value.
    pub fn blank(&self, stream: &mut Stream) -> Stage {
        let [mut amounts, scores, value] = self.heads.all().map(|head| head.blank(stream));
        amounts.network.output.centre[..self.idle.len()].copy_from_slice(&self.idle);
        Stage { amounts, scores, value }
    }

    /// The policy's decision, but for an option that is forced. See [`Rule::decide`](crate::model::Rule::decide).
    pub fn decision(&self, relaxed: bool) -> Decision {
        self.shifted_decision(&0.0.into(), relaxed)
    }

    /// The same with `shift` added to the amounts.
    pub fn shifted_decision(&self, shift: &Expr, relaxed: bool) -> Decision {
        let is_forced = (Expr::arange(self.heads.scores.size()) + 1.0).equal(Dials::variables().forced);
        let scores = is_forced.select(1e15, &self.heads.scores.output);
        self.dynamics.rule.decide(&(&self.heads.amounts.output + shift), &scores, relaxed)
    }

    /// The usual size of an exploring move in each amount.
    pub fn reach(&self) -> Expr {
        Dials::variables().amplitude * Expr::vector(self.scales.clone())
    }

    /// The scores, except that each group has `chance` of getting random ones that lean towards `leaning`.
    pub fn capricious_scores(&self, chance: &Expr, leaning: &Expr) -> Expr {
        let (scores, groups) = (&self.heads.scores.output, self.dynamics.choices.contests());
        let (random, levels) = (
            leaning + normal("scores", scores.shape().len()),
            uniform("caprice", self.dynamics.choices.contests().count()),
        );
        let mixed = groups.enumerate().map(|(index, group)| {
            let [random, scores] = [&random, scores].map(|all| all.slice(group.scores.start, group.scores.end));
            levels.entry(index).less(chance).select(random, scores)
        });
        Expr::concat(&mixed.collect::<Vec<_>>())
    }

    pub fn advance(&self, decision: &Decision, draws: &Expr) -> Move {
        self.dynamics.advance(decision, draws, &(PENALTY * Dials::variables().unit))
    }

    /// Whether the next step is the end.
    pub fn is_last(&self) -> Expr {
        Dials::variables().step.equal(self.dynamics.steps as f64 - 1.0)
    }

    /// The terminal payoff of `next` if it is the end, and otherwise `before`.
    pub fn terminal_or(&self, next: &Expr, before: impl Into<Expr>) -> Expr {
        self.is_last().select(at(&self.dynamics.terminal, &self.dynamics.state, next), before)
    }

    /// The learned value of `next`, a state at the next step.
    pub fn later(&self, next: &Expr) -> Expr {
        let step = Dials::variables().step;
        let bindings = [(self.dynamics.state.clone(), next.clone()), (step.clone(), step + 1.0)];
        let value = substitute(&[self.heads.value.output.entry(0)], &bindings).remove(0);
        // A payoff that jumps has a gradient only once a network has smoothed it.
        if self.dynamics.traits.terminal_jumps { value } else { self.terminal_or(next, value) }
    }

    /// The reward of `decision` plus the learned value of what follows, expected under `rule`.
    pub fn worth(&self, decision: &Decision, rule: &[Branch]) -> Expr {
        self.expect(decision, rule, |next| self.later(next))
    }

    /// The same, less a cost for going where the value has not been trained. An error of the value out there would
    /// draw the amounts ever further.
    pub fn cautious_worth(&self, decision: &Decision, rule: &[Branch]) -> Expr {
        let cost = self.is_last().select(0.0, Dials::variables().unit * &self.straying);
        self.expect(decision, rule, |next| self.later(next) - at(&cost, &self.dynamics.state, next))
    }

    fn expect(&self, decision: &Decision, rule: &[Branch], later: impl Fn(&Expr) -> Expr) -> Expr {
        let term = |branch: &Branch| {
            let moved = self.advance(decision, &branch.draws);
            let (weight, worth) = (self.dynamics.under(decision, &branch.weight), moved.worth(later(&moved.next)));
            weight.strong_mul(worth)
        };
        rule.iter().map(term).sum()
    }
}
