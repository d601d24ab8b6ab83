//! Functions of the state that the value is likely to depend on simply, read from the expressions.

mod parts;
mod probe;
mod ranks;

use std::collections::HashSet;
use std::sync::Arc;

use retrograde_expr::{Expr, Exprs, Shape, components};
use serde::{Deserialize, Serialize};

use self::parts::Parts;
use self::probe::Probe;
use self::ranks::{descending, thinned};
use crate::graph::Program;
use crate::saved::Unreadable;
use crate::{Block, Fault, Graph, Problem};

/// What a basis or a network should see of the state, the most telling first.
///
/// 1. The payoff's own scalar parts, such as `max(price)` or `dot(x, x)`. If they move on their own, that is all.
/// 2. For the best or worst of several, how far the runners-up are behind.
/// 3. For states that the problem treats alike, their spread and their sorted values.
/// 4. Every other state, as it is.
///
/// ```
/// use retrograde_core_types::{Block, Features, Law, Model, Noise, Objective, State, Stopping};
/// use retrograde_expr::{Expr, Shape};
///
/// let [price, shock] = ["price", "shock"].map(|name| Expr::variable(name, Shape::Vector(3)));
/// let best_of = Model {
///     noises: vec![Noise::new(&shock, Law::Brownian)],
///     states: vec![State::new(&price, 100.0, &price + &shock)],
///     stopping: Some(Stopping { payoff: (price.max_entry() - 100.0).max(0.0), allowed: 1.0.into() }),
///     ..Model::new(Objective::Maximize, 9)
/// };
/// let features = Features::new(&best_of.compile()?)?;
/// assert_eq!(features.at(0, &Block::repeated(&[90.0, 120.0, 110.0], 1)).lane(0), [120.0, 10.0, 30.0]);
/// # Ok::<(), retrograde_core_types::Fault>(())
/// ```
#[derive(Clone, Debug)]
pub struct Features(Form);

#[derive(Clone, Debug)]
enum Form {
    /// These rows of the state.
    Rows(Vec<usize>),
    Written {
        expressions: Vec<Expr>,
        program: Arc<Program>,
        sufficient: bool,
    },
}

/// [`Features`] as plain data. They are kept as they were found, so a later version may find others.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SavedFeatures {
    /// These rows of the state.
    Rows(Vec<usize>),
    /// Expressions of the step and the states.
    Written(Exprs),
}

impl SavedFeatures {
    /// The same features of `problem`.
    pub fn restore(self, problem: &dyn Problem) -> Result<Features, Unreadable> {
        match (self, problem.graph()) {
            (Self::Written(Exprs(all)), Some(graph)) if all.iter().all(|each| each.shape() == Shape::Scalar) => {
                Ok(Features::given(graph, all)?)
            }
            (Self::Rows(rows), _) if rows.iter().all(|&row| row < problem.spec().states.len()) => {
                Ok(Features(Form::Rows(rows)))
            }
            _ => Err(Unreadable::misfit("a feature")),
        }
    }
}

impl Features {
    /// Their plain data.
    pub fn save(&self) -> SavedFeatures {
        match &self.0 {
            Form::Rows(rows) => SavedFeatures::Rows(rows.clone()),
            Form::Written { expressions, .. } => SavedFeatures::Written(Exprs(expressions.clone())),
        }
    }

    /// Features of the whole state. Without a graph they are the states themselves.
    pub fn new(problem: &dyn Problem) -> Result<Self, Fault> {
        Self::among(problem, &(0..problem.spec().states.len()).collect::<Vec<_>>())
    }

    /// Features that use only `states`.
    pub fn among(problem: &dyn Problem, states: &[usize]) -> Result<Self, Fault> {
        Self::find(problem, states, true)
    }

    /// The payoff's parts and then the states in their places, for what must tell the states apart, such as a hedge.
    pub fn unsorted(problem: &dyn Problem) -> Result<Self, Fault> {
        Self::find(problem, &(0..problem.spec().states.len()).collect::<Vec<_>>(), false)
    }

    fn find(problem: &dyn Problem, states: &[usize], sorts: bool) -> Result<Self, Fault> {
        let Some(graph) = problem.graph() else { return Ok(Self(Form::Rows(states.to_vec()))) };
        let variables: Vec<_> = states.iter().map(|&state| graph.states[state].clone()).collect();
        let controlled = graph.next.iter().enumerate().filter(|(state, _)| !states.contains(state)).map(|next| next.1);
        let payoffs = [&graph.exit, &graph.terminal].into_iter();
        let terms = [&graph.running, &graph.discount, &graph.alive].into_iter().chain(controlled);
        let roots: Vec<_> = payoffs.chain(terms).chain(&graph.limits).chain(&graph.domain).cloned().collect();
        let parts = Parts::new(&components(&roots), &variables);
        let probe = Probe::new(problem, graph);

        let mut expressions = parts.all.clone();
        if expressions.len() < states.len() && probe.move_on_their_own(&parts, &variables)? {
            return Self::written(graph, expressions, true);
        }
        let mut replaced = HashSet::new();
        let groups = if sorts { probe.exchangeable(&parts, states)? } else { Vec::new() };
        for (leader, field) in parts.contests.iter().filter(|_| sorts) {
            expressions.extend(thinned(&descending(field)).into_iter().skip(1).map(|other| leader - other));
        }
        for group in &groups {
            let members = Expr::concat(group);
            let is_ranked = parts.contests.iter().any(|(_, field)| {
                field.len() == group.len()
                    && group.iter().zip(field).all(|(state, runner)| runner.variables() == [state.clone()])
            });
            if !is_ranked {
                let spread = (&members - members.mean()).pow(2.0).mean().sqrt();
                expressions.extend(spread.components().into_iter().chain(thinned(&descending(group))));
            }
            if thinned(group).len() < group.len() {
                expressions.extend(members.mean().components());
            }
            replaced.extend(group);
        }
        expressions.extend(variables.iter().filter(|state| !replaced.contains(state)).cloned());
        let mut seen = HashSet::new();
        expressions.retain(|feature| seen.insert(feature.clone()));
        Self::written(graph, expressions, false)
    }

    /// Just `expressions`, which may use the step and the states of `graph`.
    pub fn given(graph: &Graph, expressions: Vec<Expr>) -> Result<Self, Fault> {
        Self::written(graph, expressions, false)
    }

    fn written(graph: &Graph, expressions: Vec<Expr>, sufficient: bool) -> Result<Self, Fault> {
        let program = Arc::new(Program::new(&[&graph.states], &expressions)?);
        Ok(Self(Form::Written { expressions, program, sufficient }))
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        match &self.0 {
            Form::Rows(rows) => rows.len(),
            Form::Written { expressions, .. } => expressions.len(),
        }
    }

    /// Each as an expression of the step and the graph's states, if the problem has a graph.
    pub fn expressions(&self) -> Option<&[Expr]> {
        if let Form::Written { expressions, .. } = &self.0 { Some(expressions) } else { None }
    }

    /// Whether they are fewer than the states and yet hold all that matters to later payoffs.
    pub fn are_sufficient(&self) -> bool {
        matches!(self.0, Form::Written { sufficient: true, .. })
    }

    /// A row for each feature, given every row of the state.
    pub fn at(&self, step: usize, states: &Block) -> Block {
        match &self.0 {
            Form::Written { program, .. } => program.run(&[step as f64], states.lanes(), &[states.as_slice()]),
            Form::Rows(rows) => {
                let mut features = Block::scratch(rows.len(), states.lanes());
                rows.iter().enumerate().for_each(|(to, &from)| features.row_mut(to).copy_from_slice(states.row(from)));
                features
            }
        }
    }
}
