//! Decides where a step is cut.

use retrograde_expr::Expr;

use super::split::{Splitter, terms};
use super::{Chance, Coordinate};
use crate::graph::dependents;
use crate::{Fault, Graph, Spec};

/// A step cut into decision, then noise.
pub(super) struct Plan {
    /// The reward that needs no noise.
    pub reward: Expr,
    /// The coordinates of the post-decision point, carried ones first.
    pub post: Vec<(Coordinate, Expr)>,
    pub ahead: Chance,
    /// The noisy reward that depends on more than the post-decision point, and the coordinates that it takes.
    pub side: Option<(Chance, Vec<Expr>)>,
}

/// Cuts so that the post-decision point has as few coordinates as can be.
pub(super) fn plan(graph: &Graph, spec: &Spec) -> Result<Plan, Fault> {
    let (structure, size) = (graph.structure(), graph.states.len());
    let noisy = dependents(std::slice::from_ref(&graph.running), &graph.sources);
    let (noisy_terms, quiet_terms): (Vec<_>, Vec<_>) =
        terms(&graph.running, &noisy, 0).into_iter().partition(|term| term.depends_on(&graph.sources));
    let reward = |terms: &[Expr]| spec.objective.sign() * terms.iter().fold(Expr::scalar(0.0), |sum, term| sum + term);

    let used = graph.inputs(&[graph.next.as_slice(), std::slice::from_ref(&graph.discount)].concat()).states;
    let carried: Vec<_> =
        used.into_iter().filter(|&state| structure.exogenous[state] && structure.noisy[state]).collect();
    let mut settled: Vec<_> = (0..size).filter(|&state| !structure.noisy[state]).collect();
    settled.sort_by_key(|&state| spec.states[state].kind == crate::StateKind::Real);
    let cut = |carried: &[usize], settled: &[usize], paid: &[Expr], moves: bool| {
        Cut::new(graph, carried, settled, reward(paid), moves)
    };

    let Some(carried) =
        [carried, Vec::new()].into_iter().find(|carried| cut(carried, &settled, &[], true).post.len() <= size)
    else {
        let (ahead, post) = cut(&[], &settled, &noisy_terms, true).chance(graph, spec)?;
        return Ok(Plan { reward: reward(&quiet_terms), post, ahead, side: None });
    };
    let mut inside = Vec::new();
    let mut outside = Vec::new();
    let needed = cut(&carried, &settled, &[], true).post.len();
    for term in noisy_terms {
        let fits = cut(&carried, &settled, &[inside.as_slice(), std::slice::from_ref(&term)].concat(), true).post.len()
            == needed;
        if fits { &mut inside } else { &mut outside }.push(term);
    }
    let (ahead, post) = cut(&carried, &settled, &inside, true).chance(graph, spec)?;
    let side = (!outside.is_empty()).then(|| cut(&[], &[], &outside, false).chance(graph, spec)).transpose()?;
    let side = side.map(|(chance, post)| (chance, post.into_iter().map(|(_, part)| part).collect()));
    Ok(Plan { reward: reward(&quiet_terms), post, ahead, side })
}

struct Cut {
    post: Vec<(Coordinate, Expr)>,
    outputs: Vec<Expr>,
    arguments: Vec<Vec<Expr>>,
}

impl Cut {
    /// A cut that pays `reward` and, if it `moves`, gives the next states.
    fn new(graph: &Graph, carried: &[usize], settled: &[usize], reward: Expr, moves: bool) -> Self {
        let rest = (0..graph.states.len()).filter(|state| !carried.contains(state)).map(|state| &graph.states[state]);
        let mut post: Vec<_> =
            carried.iter().map(|&state| (Coordinate::Carried(state), graph.states[state].clone())).collect();
        post.extend(settled.iter().map(|&state| (Coordinate::Settled(state), graph.next[state].clone())));
        let known = settled.iter().map(|&state| graph.next[state].clone()).collect();
        let mut splitter = Splitter::new(&graph.sources, rest.chain(&graph.controls).cloned().collect(), known);

        let outputs = if moves {
            [graph.next.clone(), vec![reward, graph.discount.clone()]].concat()
        } else {
            vec![reward, 0.0.into()]
        };
        let sources = graph.inputs(&outputs).sources;
        let mut arguments = vec![Vec::new(); graph.sources.len()];
        let roots = outputs.iter().chain(sources.iter().flat_map(|&source| &graph.law_arguments[source]));
        let mut roots = splitter.absorb(&roots.cloned().collect::<Vec<_>>()).into_iter();
        let mut outputs: Vec<_> = roots.by_ref().take(outputs.len()).collect();
        for source in sources {
            arguments[source] = roots.by_ref().take(graph.law_arguments[source].len()).collect();
        }
        post.extend(splitter.coordinates.into_iter().skip(settled.len()).map(|part| (Coordinate::Mixed, part)));
        // A settled state is its own coordinate even where its expression is a constant or repeats another's.
        let coordinates = super::split::variables("post", post.len());
        for (position, &state) in settled.iter().enumerate() {
            outputs[state] = coordinates[carried.len() + position].clone();
        }
        Self { post, outputs, arguments }
    }

    fn chance(self, graph: &Graph, spec: &Spec) -> Result<(Chance, Vec<(Coordinate, Expr)>), Fault> {
        let parts: Vec<_> = self.post.iter().map(|(_, part)| part.clone()).collect();
        Ok((Chance::new(graph, &spec.sources, &parts, &self.outputs, &self.arguments)?, self.post))
    }
}
