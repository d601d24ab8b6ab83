//! The terminal value as it looks from an earlier time: a first guess at the solution, and exact at the horizon.
//!
//! Noise still to come rounds every kink and jump, over a width that falls as the root of the time left. A network
//! could only learn that slowly, and a kink left in its inputs would put a jump in `Z`.

use std::collections::HashMap;
use std::f64::consts::TAU;

use retrograde_core_types::{Block, SolveError};
use retrograde_expr::{Binary, Expr, Op, Reduction, Shape, Unary, topological};
use retrograde_neural::Scaling;

use super::equation::Equation;

/// A payoff with more kinks than this is left as it is.
const MOST_KINKS: usize = 32;

pub(super) struct Forecaster<'a> {
    pub equation: &'a Equation,
    /// The last states of some pilot paths.
    pub ends: &'a Block,
}

impl Forecaster<'_> {
    /// The forecast of the terminal value. `parts` are its features, which may have a trend.
    pub fn terminal(&self, parts: &[Expr]) -> Result<Expr, SolveError> {
        let graph = &self.equation.graph;
        let nodes = topological(std::slice::from_ref(&graph.terminal));
        let is_kink = |node: &&Expr| matches!(node.op(), Op::Binary(Binary::Min | Binary::Max) | Op::Select);
        if nodes.iter().filter(is_kink).count() > MOST_KINKS {
            return Ok(graph.terminal.clone());
        }
        let mut forecasts: HashMap<&Expr, Expr> = HashMap::new();
        for node in &nodes {
            let operands: Vec<_> = node.operands().iter().map(|operand| forecasts[operand].clone()).collect();
            let rounded = self.rounded(node, &operands)?.unwrap_or_else(|| node.with_operands(operands));
            forecasts.insert(node, if parts.contains(node) { self.with_trend(node, rounded)? } else { rounded });
        }
        let forecast = &forecasts[&graph.terminal];
        // Rounding may take an operand out of its function's domain.
        let early = self.equation.values(&[forecast - &graph.terminal], 0.0, self.ends)?;
        Ok(if !early.as_slice().iter().all(|value| value.is_finite()) {
            graph.terminal.clone()
        } else if nodes.iter().any(|node| node.op().is_condition()) {
            // At the horizon a rounded jump would be all but vertical, and a rare path would see that slope.
            self.share_left().greater(1e-9).select(forecast, &graph.terminal)
        } else {
            forecast.clone()
        })
    }

    /// For the greatest or least of several entries: one in which the runners-up count, over `reach` times the width
    /// within which they may yet catch up.
    pub fn soft_extreme(&self, node: &Expr, reach: f64) -> Result<Option<Expr>, SolveError> {
        let (sign, entries) = match (node.op(), node.operands()) {
            (Op::Reduce(Reduction::Max), [entries]) if entries.shape().len() > 1 => (1.0, entries),
            (Op::Reduce(Reduction::Min), [entries]) if entries.shape().len() > 1 => (-1.0, entries),
            _ => return Ok(None),
        };
        let count = entries.shape().len() as f64;
        let Some(widths) = self.width(&(entries - entries.mean()))? else { return Ok(None) };
        let width = widths.mean() * (sign * reach * 1.1 / (2.0 * count.ln()).sqrt());
        Ok(Some(node + &width * ((entries - node) / &width).exp().sum().log()))
    }

    /// A kink or a jump on these `operands`, averaged over a normal law.
    fn rounded(&self, node: &Expr, operands: &[Expr]) -> Result<Option<Expr>, SolveError> {
        let positive_part = |gap: Expr, width: Expr| {
            let score = &gap / &width;
            gap * score.normcdf() + width * (-0.5 * &score * &score).exp() / TAU.sqrt()
        };
        let gap_width = || self.width(&(&node.operands()[0] - &node.operands()[1]));
        Ok(match (node.op(), operands) {
            (Op::Binary(Binary::Max), [a, b]) => gap_width()?.map(|width| b + positive_part(a - b, width)),
            (Op::Binary(Binary::Min), [a, b]) => gap_width()?.map(|width| a - positive_part(a - b, width)),
            (Op::Binary(Binary::Less | Binary::LessEqual), [a, b]) => {
                gap_width()?.map(|width| ((b - a) / width).normcdf())
            }
            (Op::Unary(Unary::Abs), [a]) => {
                self.width(&node.operands()[0])?.map(|width| 2.0 * positive_part(a.clone(), width) - a)
            }
            // A rounded condition is a chance.
            (Op::Unary(Unary::Not), [a]) if node.operands()[0].op().is_condition() => Some(1.0 - a),
            (Op::Binary(logic @ (Binary::And | Binary::Or)), [a, b])
                if node.operands().iter().all(|operand| operand.op().is_condition()) =>
            {
                Some(if *logic == Binary::And { a * b } else { a + b - a * b })
            }
            (Op::Select, [chance, a, b]) if node.operands()[0].op().is_condition() => Some(b + chance * (a - b)),
            (Op::Reduce(_), _) => self.soft_extreme(node, 1.0)?,
            _ => None,
        })
    }

    /// How far `expr` may still move from a given time, if it moves at all.
    fn width(&self, expr: &Expr) -> Result<Option<Expr>, SolveError> {
        let sample = self.equation.values(std::slice::from_ref(expr), self.equation.horizon, self.ends)?;
        // Unlike the standard deviation, this is not inflated by a long tail.
        let spread = |row| quantiles(sample.row(row), [16, 84]).iter().fold(0.0, |low, high| high - low) / 2.0;
        let spreads: Vec<f64> = (0..sample.rows()).map(spread).collect();
        let moves = spreads.iter().all(|spread| *spread > 0.0 && spread.is_finite());
        Ok(moves.then(|| Expr::constant(expr.shape(), spreads) * self.share_left().max(1e-12).sqrt()))
    }

    /// A part that travels far, as `dot(x, x)` does, would show the terminal value where it is never paid.
    fn with_trend(&self, part: &Expr, rounded: Expr) -> Result<Expr, SolveError> {
        let equation = self.equation;
        let first = equation.values(std::slice::from_ref(&rounded), 0.0, &Block::repeated(&equation.initial, 1))?;
        let last = equation.values(std::slice::from_ref(part), equation.horizon, self.ends)?;
        let travel = quantiles(last.row(0), [50])[0] - first.row(0)[0];
        let is_far = part.shape() == Shape::Scalar && travel.abs() > 1.5 * Scaling::of(&last).spread[0];
        Ok(if is_far { rounded + travel * self.share_left() } else { rounded })
    }

    fn share_left(&self) -> Expr {
        1.0 - &self.equation.graph.time / self.equation.horizon
    }
}

/// The entries below which these percentages of `sample` lie.
pub(super) fn quantiles<const N: usize>(sample: &[f64], percentages: [usize; N]) -> [f64; N] {
    let mut sample = sample.to_vec();
    sample.sort_by(f64::total_cmp);
    percentages.map(|percentage| sample[percentage * sample.len() / 100])
}
