//! The part of a step that comes after the decision.

use std::sync::Arc;

use retrograde_expr::Expr;

use super::split::{frontier, rewritten, variables};
use crate::graph::Program;
use crate::{Block, Fault, Graph, Laws, Model, Problem, Source};

/// What noise makes of a block of post-decision points.
#[derive(Debug)]
pub struct Outcome {
    rows: Block,
}

impl Outcome {
    /// The next states, a row for each, end to end.
    pub fn next(&self) -> &[f64] {
        self.rows.row_range(0..self.rows.rows() - 2)
    }

    /// The next value of one state.
    pub fn state(&self, state: usize) -> &[f64] {
        self.rows.row(state)
    }

    /// The next states.
    pub fn states(&self) -> Block {
        self.rows.part(0..self.rows.rows() - 2)
    }

    /// The reward that depends on the noise.
    pub fn reward(&self) -> &[f64] {
        self.rows.row(self.rows.rows() - 2)
    }

    /// The factor on later rewards.
    pub fn discount(&self) -> &[f64] {
        self.rows.row(self.rows.rows() - 1)
    }
}

/// A random function of a post-decision point: some next states, a reward and a discount.
pub struct Chance {
    sources: Vec<Source>,
    form: Form,
}

enum Form {
    /// The point is the state and the control, and this is the whole step.
    Plain(Arc<dyn Problem>),
    Written(Box<Written>),
}

struct Written {
    coordinates: Vec<Expr>,
    draws: Vec<Expr>,
    /// The next states, the reward and the discount.
    outputs: Vec<Expr>,
    arguments: Vec<Vec<Expr>>,
    outputs_program: Program,
    arguments_program: Program,
    calendar: Program,
}

impl Chance {
    pub(super) fn plain(problem: &Arc<dyn Problem>) -> Self {
        Self { sources: problem.spec().sources.clone(), form: Form::Plain(problem.clone()) }
    }

    /// `outputs` and the sources' `arguments` may use the state and the control only through `parts`.
    pub(super) fn new(
        graph: &Graph,
        sources: &[Source],
        parts: &[Expr],
        outputs: &[Expr],
        arguments: &[Vec<Expr>],
    ) -> Result<Self, Fault> {
        let coordinates = variables("post", parts.len());
        let arguments: Vec<_> = arguments.iter().map(|arguments| rewritten(arguments, parts, &coordinates)).collect();
        Self::written(coordinates.clone(), &graph.sources, sources, rewritten(outputs, parts, &coordinates), &arguments)
    }

    /// Keeps the sources that `outputs` use.
    fn written(
        coordinates: Vec<Expr>,
        draws: &[Expr],
        sources: &[Source],
        outputs: Vec<Expr>,
        arguments: &[Vec<Expr>],
    ) -> Result<Self, Fault> {
        let variables = Expr::concat(&outputs).variables();
        let used: Vec<_> = (0..draws.len()).filter(|&source| variables.contains(&draws[source])).collect();
        let draws: Vec<_> = used.iter().map(|&source| draws[source].clone()).collect();
        let arguments: Vec<_> = used.iter().map(|&source| arguments[source].clone()).collect();
        let outputs_program = Program::new(&[&coordinates, &draws], &outputs)?;
        let arguments_program = Program::new(&[&coordinates], &arguments.concat())?;
        let (roots, varying) = ([outputs.clone(), arguments.concat()].concat(), [&coordinates[..], &draws].concat());
        let calendar = Program::new(&[], &frontier(&roots, &varying, &[Model::step()]))?;
        let written = Written { coordinates, draws, outputs, arguments, outputs_program, arguments_program, calendar };
        Ok(Self {
            sources: used.iter().map(|&source| sources[source].clone()).collect(),
            form: Form::Written(Box::new(written)),
        })
    }

    /// The sources that it draws from.
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// The laws of its sources at `points`.
    pub fn laws(&self, step: usize, points: &Block) -> Vec<Laws> {
        let arguments = match &self.form {
            Form::Written(written) => {
                written.arguments_program.run(&[step as f64], points.lanes(), &[points.as_slice()])
            }
            Form::Plain(problem) => {
                let size = problem.spec().states.len();
                problem.law_arguments(step, &points.part(0..size), &points.part(size..points.rows()))
            }
        };
        Laws::resolve(&self.sources, &arguments)
    }

    /// What `draws` make of `points`.
    pub fn outcome(&self, step: usize, points: &Block, draws: &Block) -> Outcome {
        let rows = match &self.form {
            Form::Written(written) => {
                written.outputs_program.run(&[step as f64], points.lanes(), &[points.as_slice(), draws.as_slice()])
            }
            Form::Plain(problem) => {
                let (size, sign) = (problem.spec().states.len(), problem.spec().objective.sign());
                let mut moved =
                    problem.transition(step, &points.part(0..size), &points.part(size..points.rows()), draws);
                moved.payoff.as_mut_slice().iter_mut().for_each(|payoff| *payoff *= sign);
                Block::stacked(&[&moved.next, &moved.payoff, &moved.discount])
            }
        };
        Outcome { rows }
    }

    /// The part that gives some of the next states, and the reward and discount if `paying`; `None` for a problem
    /// with no graph. It takes the same points.
    pub fn part(&self, states: &[usize], paying: bool) -> Option<Self> {
        let Form::Written(written) = &self.form else { return None };
        let money =
            if paying { written.outputs[written.outputs.len() - 2..].to_vec() } else { vec![0.0.into(), 1.0.into()] };
        let outputs = states.iter().map(|&state| written.outputs[state].clone()).chain(money).collect();
        Self::written(written.coordinates.clone(), &written.draws, &self.sources, outputs, &written.arguments).ok()
    }

    /// Whether it depends on a coordinate of the point.
    pub fn uses_coordinate(&self, coordinate: usize) -> bool {
        let Form::Written(written) = &self.form else { return true };
        let mut roots = written.outputs.iter().chain(written.arguments.iter().flatten());
        roots.any(|root| root.depends_on(&written.coordinates[coordinate..=coordinate]))
    }

    /// Whether it pays nothing and discounts nothing.
    pub fn is_neutral(&self) -> bool {
        let Form::Written(written) = &self.form else { return false };
        matches!(&written.outputs[..], [.., reward, discount] if (reward.as_scalar(), discount.as_scalar()) == (Some(0.0), Some(1.0)))
    }

    /// All that it takes from `step`. It is the same function at two steps for which this is the same.
    pub fn calendar(&self, step: usize) -> Vec<f64> {
        match &self.form {
            Form::Written(written) => written.calendar.run(&[step as f64], 1, &[]).lane(0),
            Form::Plain(_) => vec![step as f64],
        }
    }

    /// The variables that stand for its [sources](Chance::sources); none for a problem with no graph.
    pub fn draws(&self) -> &[Expr] {
        if let Form::Written(written) = &self.form { &written.draws } else { &[] }
    }
}
