//! Learning which option to take, from what each is worth (Huré 2019, Algorithm 6.2).
//!
//! The loss is minus the worth expected under the softmax of the scores. Entropy and a little regression are added, so
//! that no chance gets stuck at zero. Neither moves the best scores, which are the expected worths themselves.

use retrograde_core_types::{SolveError, Stream, Watch};
use retrograde_expr::Expr;
use retrograde_neural::Samples;

use super::{Fitter, Learned};
use crate::compiler::{Dials, Function, Given};
use crate::kit::Kit;
use crate::model::vector;

/// The softmax's temperature, as a share of the usual difference in worth.
const TEMPERATURE: f64 = 0.25;
const REGRESSION_WEIGHT: f64 = 0.1;

pub(crate) struct Classifier {
    /// Which options are admissible, and their worths less the mean of those in their group.
    advantages: Function<2>,
    fitter: Fitter,
    /// Tables leave the network a different remainder at each step, which a warm start is too slow to follow.
    has_tables: bool,
}

impl Classifier {
    /// `None` if there is nothing to choose among.
    pub fn new(kit: &Kit) -> Result<Option<Self>, SolveError> {
        let (dynamics, scores) = (&kit.dynamics, &kit.heads.scores);
        if scores.size() == 0 {
            return Ok(None);
        }
        let by_group = |all: &Expr| -> Vec<Expr> {
            dynamics.choices.contests().map(|group| all.slice(group.scores.start, group.scores.end)).collect()
        };
        let (worths, open) = (vector("worths", scores.size()), kit.decision(false).admissible);
        let centred = |(worths, open): (Expr, Expr)| {
            open.strong_mul(&worths - open.strong_mul(&worths).sum() / open.sum().max(1.0))
        };
        let advantages: Vec<Expr> = by_group(&worths).into_iter().zip(by_group(&open)).map(centred).collect();
        let data = [dynamics.state.clone(), worths];
        let advantages = Function::new(&kit.engine, &kit.heads.all(), &data, [open, Expr::concat(&advantages)])?;

        let (open, unit) = (vector("open", scores.size()), Dials::variables().unit);
        let loss = |targets: &Expr| {
            let [scores, worths, open] =
                [&scores.output / &unit, targets / &unit, open.clone()].map(|all| by_group(&all));
            (0..open.len()).map(|group| loss(&scores[group], &worths[group], &open[group])).sum()
        };
        let fitter =
            Fitter::with_loss(&kit.engine, scores, &[dynamics.state.clone(), open.clone()], &kit.effort, loss)?;
        Ok(Some(Self { advantages, fitter, has_tables: !scores.tables.is_empty() }))
    }

    /// The scores at a step. The data of `given` is the states, then the worth of each option.
    pub fn fit(
        &mut self,
        step: usize,
        given: Given,
        stream: &mut Stream,
        watch: &Watch,
    ) -> Result<Learned, SolveError> {
        let [open, advantages]: [Samples; 2] = self.advantages.run(given, stream);
        self.fitter.fit(step, &[given.data[0], &open], &advantages, self.has_tables, stream, watch)
    }
}

fn loss(scores: &Expr, worths: &Expr, open: &Expr) -> Expr {
    let logits = open.select(scores * TEMPERATURE.recip(), -1e4);
    let top = logits.components().into_iter().reduce(|a, b| a.max(b)).expect("a contest has options");
    // Any number near the top keeps the exponentials in range, and a whole one has no gradient to work out.
    let shifted = logits - top.floor();
    let weights = shifted.exp();
    let total = weights.sum();
    let shortfall = weights.strong_mul(shifted - worths * TEMPERATURE.recip()).sum() / &total - total.log();
    shortfall + REGRESSION_WEIGHT * open.dot((scores - worths).pow(2.0))
}
