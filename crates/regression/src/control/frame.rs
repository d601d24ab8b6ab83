//! What each scheme's fitted functions are functions of.
//!
//! | scheme | fits | one regression for each level of | on features of |
//! | --- | --- | --- | --- |
//! | now | what lies ahead of a decision | the inventory after it | the states that no control moves |
//! | later | the value of a state | the states that controls move, if they are few | the other states |
//! | randomized | what lies ahead of a decision | | those states, and all that the decision moves |

use std::sync::Arc;

use retrograde_core_types::{Block, Coordinate, Ends, Features, Problem, SolveError, Stages, ends_of, ends_of_grid};
use retrograde_numerics::Grid;

use crate::{Regression, Scheme};

/// The most coordinates that get levels of their own.
pub(super) const MOST_LEVELLED: usize = 3;

pub(super) struct Frame {
    pub scheme: Scheme,
    pub stages: Arc<Stages>,
    pub steps: usize,
    pub sign: f64,
    pub features: Features,
    /// The coordinates that have levels: states for regress-later, and otherwise of the post-decision point.
    pub levelled: Vec<usize>,
    /// How many of the regressors controls move.
    pub steered: usize,
    /// Whether a decision settles the levelled states and its own reward, so that noise moves only the features.
    pub is_quiet: bool,
}

impl Frame {
    pub fn new(settings: &Regression, stages: Arc<Stages>) -> Result<Self, SolveError> {
        Self::with_features(settings.scheme, stages, |problem, seen| settings.features(problem, seen))
    }

    /// `features` is given the states that the regressors are to be made of.
    pub fn with_features<E>(
        scheme: Scheme,
        stages: Arc<Stages>,
        features: impl FnOnce(&dyn Problem, &[usize]) -> Result<Features, E>,
    ) -> Result<Self, E> {
        let problem = stages.problem().as_ref();
        let (spec, moved) = (problem.spec(), stages.carried().len()..stages.post().len());
        let (mut levelled, mut steered, mut is_quiet) = (Vec::new(), 0, false);
        let mut seen = stages.carried().to_vec();
        match scheme {
            Scheme::Now => levelled = moved.collect(),
            Scheme::Randomized => steered = moved.len(),
            Scheme::Later => {
                let exogenous =
                    problem.graph().map_or(vec![spec.stopping; spec.states.len()], |graph| graph.structure().exogenous);
                levelled = (0..exogenous.len()).filter(|&state| !exogenous[state]).collect();
                let as_settled =
                    |at: &Coordinate| if let Coordinate::Settled(state) = at { Some(*state) } else { None };
                let settled: Option<Vec<_>> = stages.post()[moved].iter().map(as_settled).collect();
                let has_sure_reward = problem.graph().is_some_and(|graph| !graph.running.depends_on(&graph.sources));
                let is_all = |settled: &Vec<usize>| {
                    settled.len() == levelled.len() && settled.iter().all(|state| levelled.contains(state))
                };
                if levelled.len() > MOST_LEVELLED {
                    steered = std::mem::take(&mut levelled).len();
                } else if let Some(settled) = settled.filter(is_all) {
                    (levelled, is_quiet) = (settled, has_sure_reward);
                }
                seen = (0..exogenous.len()).filter(|state| !levelled.contains(state)).collect();
            }
        }
        let (features, steps, sign) = (features(problem, &seen)?, spec.steps().unwrap_or(0), spec.objective.sign());
        Ok(Self { scheme, steps, sign, features, levelled, steered, is_quiet, stages })
    }

    pub fn problem(&self) -> &dyn Problem {
        self.stages.problem().as_ref()
    }

    /// The box that a step is fitted in: that of its training `states`, and of the `levels` where those are states.
    pub fn region(&self, states: &Block, levels: &Grid) -> Ends {
        let mut ends = ends_of(states);
        for (&coordinate, [lo, hi]) in self.levelled.iter().zip(ends_of_grid(levels)) {
            let state = match self.scheme {
                Scheme::Later => coordinate,
                _ if let Coordinate::Settled(state) = self.stages.post()[coordinate] => state,
                _ => continue,
            };
            ends[state] = [ends[state][0].min(lo), ends[state][1].max(hi)];
        }
        ends
    }

    /// The factor on the normal scores of a far path's noise.
    pub fn stretch(&self) -> f64 {
        match self.features.count() {
            // The flat tails of an option have nothing to follow, and would only ripple.
            _ if self.problem().spec().stopping => 1.0,
            // Far out, a drift can outrun every node of the quadrature, and a bet on the noise then looks riskless.
            _ if self.is_betting() => 1.2,
            // A lone spline is local, so it can follow far tails without harm to the middle. Polynomials cannot.
            1 => 3.0,
            _ => 1.5,
        }
    }

    /// Whether a control of any size may act on the noise.
    pub fn is_betting(&self) -> bool {
        !self.stages.is_tabulable() && !self.problem().spec().controls_are_bounded()
    }

    /// The post-decision points of `controls` at `states`.
    pub fn post(&self, step: usize, states: &Block, controls: &Block) -> Block {
        self.stages.decide(step, &[], &self.stages.prepare(step, states), controls).points()
    }
}

/// Some rows of a block, in the given order.
pub(super) fn rows(block: &Block, rows: &[usize]) -> Block {
    let mut picked = Block::scratch(rows.len(), block.lanes());
    rows.iter().enumerate().for_each(|(to, &from)| picked.row_mut(to).copy_from_slice(block.row(from)));
    picked
}
