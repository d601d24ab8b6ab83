//! Turns constraints and the ranges of states into rows of signed excess, which tell the search how far off it is.

use std::collections::HashMap;

use retrograde_expr::{Binary, Expr, Op, Unary, evaluate, substitute};

use super::interval::{ANY, Interval, bounds, hull};
use super::{Graph, Guard, is_affine};
use crate::{Fault, LimitSpec, Model, Source, Spec};

/// "Limits are met to rounding": this share of the usual size of what is compared.
const ROUNDING: f64 = 1e-9;

/// With more combinations of extreme outcomes than this, only the worst two are checked.
const MOST_CORNERS: usize = 64;

/// Conditions and sums are taken apart to this depth; what lies deeper is kept whole.
const DEEPEST: usize = 10;

/// An expression that must not be above zero, and the excess that counts as rounding.
type Row = (Expr, f64);

pub(super) struct Limits<'a> {
    graph: &'a Graph,
    known: HashMap<Expr, Interval>,
    /// A few plausible points, at which sizes are measured.
    probes: Vec<Vec<(Expr, Vec<f64>)>>,
    pub rows: Vec<(Expr, LimitSpec)>,
}

impl<'a> Limits<'a> {
    pub fn new(graph: &'a Graph, spec: &Spec) -> Self {
        let mut known = HashMap::new();
        for (state, [lo, hi]) in graph.states.iter().zip(&graph.ranges) {
            known.insert(state.clone(), [bounds(lo, &known)[0], bounds(hi, &known)[1]]);
        }
        for (index, control) in spec.controls.iter().enumerate() {
            let rows = &graph.domain[spec.domain_row(index)..][..control.domain_rows()];
            let used = &rows[if control.range.is_some() { 0 } else { 2 }..];
            known.insert(graph.controls[index].clone(), hull(used.iter().flat_map(|row| bounds(row, &known))));
        }
        for (variable, source) in graph.sources.iter().zip(&spec.sources) {
            let support = if let Source::Fixed(law) = source { law.support().into() } else { [0.0, ANY[1]] };
            known.insert(variable.clone(), support);
        }
        let last = spec.steps().unwrap_or(1).saturating_sub(1) as f64;
        let probe = |step: f64, end: Option<usize>| {
            let pick = |variable: &Expr, usual: f64| {
                let value = end.map(|end| known[variable][end]).filter(|value| value.is_finite()).unwrap_or(usual);
                (variable.clone(), vec![value])
            };
            let states = graph.states.iter().zip(&spec.states).map(|(variable, state)| pick(variable, state.initial));
            let controls = graph.controls.iter().map(|variable| pick(variable, 0.0));
            states.chain(controls).chain([(Model::step(), vec![step])]).collect()
        };
        let probes = vec![probe(0.0, None), probe(last, None), probe(0.0, Some(0)), probe(last, Some(1))];
        Self { graph, known, probes, rows: Vec::new() }
    }

    pub fn add_constraint(&mut self, condition: &Expr, breach: &Fault) {
        for row in self.rows_of(condition, true, 0) {
            self.add(row, breach, None);
        }
    }

    /// Keeps a state's next value in its range, whatever the noise.
    pub fn add_range(&mut self, state: usize, breach: &Fault) {
        let (next, one_on) = (&self.graph.next[state], [(Model::step(), Model::step() + 1.0)]);
        let [lo, hi] = &substitute(&self.graph.ranges[state], &one_on)[..] else {
            unreachable!("a range has two ends")
        };
        let reach = bounds(next, &self.known);
        let (may_fall, may_rise) = (reach[0] < bounds(lo, &self.known)[1], reach[1] > bounds(hi, &self.known)[0]);
        if !may_fall && !may_rise {
            return;
        }
        for Guard { value, possible } in self.graph.extremes(state, &self.probes[3]) {
            for (applies, below, above) in [(may_fall, lo, &value), (may_rise, &value, hi)] {
                if applies {
                    let (excess, tolerance) = self.comparison(below, above);
                    self.add((possible.select(excess, f64::NEG_INFINITY), tolerance), breach, Some(state));
                }
            }
        }
    }

    fn add(&mut self, (excess, tolerance): Row, breach: &Fault, state: Option<usize>) {
        if bounds(&excess, &self.known)[1] > 0.0 && self.rows.iter().all(|row| row.0 != excess) {
            let controls = self.graph.inputs(std::slice::from_ref(&excess)).controls;
            let affine = is_affine(&excess, &self.graph.controls);
            self.rows.push((excess, LimitSpec { breach: breach.clone(), tolerance, controls, affine, state }));
        }
    }

    /// Rows that all hold exactly where `condition` is `wanted`.
    fn rows_of(&self, condition: &Expr, wanted: bool, depth: usize) -> Vec<Row> {
        let indicator = |holds: Expr| vec![(holds.select(-1.0, 1.0), ROUNDING)];
        let inner = |condition: &Expr| self.rows_of(condition, wanted, depth + 1);
        let unless = |excused: Expr, rows: Vec<Row>| -> Vec<Row> {
            rows.into_iter().map(|(excess, tolerance)| (excused.select(f64::NEG_INFINITY, excess), tolerance)).collect()
        };
        let holds = |condition: &Expr| if wanted { condition.clone() } else { condition.not() };
        let free = |condition: &Expr| !condition.depends_on(&self.graph.controls);
        let strict = |(excess, tolerance): Row| (excess + 2.0 * tolerance, tolerance);
        match (condition.op(), condition.operands(), wanted) {
            _ if depth > DEEPEST => indicator(holds(condition)),
            (Op::Unary(Unary::Not), [a], _) => self.rows_of(a, !wanted, depth + 1),
            (Op::Binary(Binary::And), [a, b], true) | (Op::Binary(Binary::Or), [a, b], false) => {
                [inner(a), inner(b)].concat()
            }
            (Op::Binary(Binary::And | Binary::Or), [a, b], _) if free(a) && !free(b) => unless(holds(a), inner(b)),
            (Op::Binary(Binary::And | Binary::Or), [a, b], _) if free(b) && !free(a) => unless(holds(b), inner(a)),
            (Op::Binary(Binary::And | Binary::Or), [a, b], _) => {
                let worst = |rows: Vec<Row>| {
                    let scaled = rows.into_iter().map(|(excess, tolerance)| excess * (ROUNDING / tolerance));
                    scaled.fold(Expr::scalar(f64::NEG_INFINITY), |worst, excess| worst.max(excess))
                };
                // A side that is not a number must not spoil one that holds.
                vec![(holds(a).select(-1.0, worst(inner(a)).min(worst(inner(b)))), ROUNDING)]
            }
            (Op::Select, [test, a, b], _) if free(test) => {
                [unless(test.not(), inner(a)), unless(test.clone(), inner(b))].concat()
            }
            (Op::Binary(Binary::LessEqual), [a, b], true) | (Op::Binary(Binary::Less), [b, a], false) => {
                vec![self.comparison(a, b)]
            }
            (Op::Binary(Binary::Less), [a, b], true) | (Op::Binary(Binary::LessEqual), [b, a], false) => {
                vec![strict(self.comparison(a, b))]
            }
            (Op::Binary(Binary::Equal), [a, b], true) | (Op::Binary(Binary::NotEqual), [a, b], false) => {
                vec![self.comparison(a, b), self.comparison(b, a)]
            }
            _ => indicator(holds(condition)),
        }
    }

    fn comparison(&self, below: &Expr, above: &Expr) -> Row {
        let size = magnitude(below, 0) + magnitude(above, 0);
        let sizes = self.probes.iter().filter_map(|probe| evaluate(&size, probe).ok()).map(|size| size[0]);
        let mut sizes: Vec<_> = sizes.filter(|size| size.is_normal()).collect();
        sizes.sort_by(f64::total_cmp);
        (below - above, ROUNDING * sizes.get(sizes.len().saturating_sub(1) / 2).unwrap_or(&1.0))
    }
}

/// The sum of the sizes of an expression's terms, which sets its rounding error.
fn magnitude(expr: &Expr, depth: usize) -> Expr {
    match expr.op() {
        Op::Binary(Binary::Add | Binary::Sub) if depth < DEEPEST => {
            magnitude(&expr.operands()[0], depth + 1) + magnitude(&expr.operands()[1], depth + 1)
        }
        _ => expr.abs(),
    }
}

impl Graph {
    /// A state's next value at the extreme outcomes of its noise. Of too many, the two worst at `probe` are kept.
    pub(crate) fn extremes(&self, state: usize, probe: &[(Expr, Vec<f64>)]) -> Vec<Guard> {
        let next = std::slice::from_ref(&self.next[state]);
        let sources = self.inputs(next).sources;
        let at = |corner: &[&Guard]| {
            let draws: Vec<_> = sources
                .iter()
                .zip(corner)
                .map(|(&source, guard)| (self.sources[source].clone(), guard.value.clone()))
                .collect();
            let possible = corner.iter().fold(self.alive.clone(), |all, guard| all.and(&guard.possible));
            Guard { value: substitute(next, &draws).remove(0), possible }
        };
        let choices: Vec<_> = sources.iter().map(|&source| &self.guards[source]).collect();
        if choices.iter().map(|guards| guards.len() as f64).product::<f64>() <= MOST_CORNERS as f64 {
            let extend = |corners: Vec<Vec<_>>, guards: &&Vec<Guard>| -> Vec<Vec<usize>> {
                corners
                    .iter()
                    .flat_map(|corner| (0..guards.len()).map(move |index| [corner.as_slice(), &[index]].concat()))
                    .collect()
            };
            let corners = choices.iter().fold(vec![Vec::new()], extend);
            return corners
                .iter()
                .map(|corner| {
                    at(&corner.iter().zip(&choices).map(|(&index, guards)| &guards[index]).collect::<Vec<_>>())
                })
                .collect();
        }
        let worst = |sign: f64| {
            let mut corner: Vec<_> = choices.iter().map(|guards| &guards[0]).collect();
            for (position, guards) in choices.iter().enumerate() {
                let mut height = |guard| {
                    corner[position] = guard;
                    evaluate(&at(&corner).value, probe).map_or(0.0, |value| sign * value[0])
                };
                let heights: Vec<_> = guards.iter().map(&mut height).collect();
                corner[position] =
                    &guards[(0..guards.len()).max_by(|&a, &b| heights[a].total_cmp(&heights[b])).unwrap_or(0)];
            }
            at(&corner)
        };
        vec![worst(-1.0), worst(1.0)]
    }
}
