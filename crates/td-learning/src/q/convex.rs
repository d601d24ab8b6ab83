//! The convex reformulation (Mehta and Meyn 2009).
//!
//! A function `G` of the state, linear in coefficients of its own, takes the place of `min H`, and `G <= H` is a
//! constraint. The Bellman error is then linear. Where it vanishes, `G` is at most the discount rate times the value, so
//! the quadratic program pushes `G` up and penalises the error. The controls at which `G <= H` must hold are found as
//! cutting planes.

use ndarray::{Array1, Array2, ArrayView1, Axis, s};
use retrograde_core_types::SolveError;

use super::Observations;

const PENALTIES: [f64; 6] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5];
const MOST_CUTS: usize = 12;

/// The solver needs a strictly convex program, which this faint cost on the unknowns makes it.
const RIDGE: f64 = 1e-5;

/// The unknowns are the coefficients of `G` and then those of `H`, each scaled to order one.
struct Program<'a> {
    observations: &'a Observations<'a>,
    /// The parts of `min H` that span the class of `G`.
    parts: Vec<usize>,
    /// What each unknown must be multiplied by to give a coefficient.
    units: Array1<f64>,
    /// The usual size of a cost.
    size: f64,
    gram: Array2<f64>,
    /// The mean of `G` is this times the unknowns.
    mean: Array1<f64>,
    /// Each constraint's row, and its limit.
    cuts: Vec<Vec<f64>>,
    limits: Vec<f64>,
}

impl Observations<'_> {
    /// The coefficients that the convex form gives.
    ///
    /// Too light a penalty lets `G` rise above the value. With an inexact basis, too heavy a one drives it to zero. The
    /// penalty is taken where `G` depends least on it.
    pub fn convex(&self) -> Result<Array1<f64>, SolveError> {
        let mut program = Program::new(self);
        let solutions: Vec<_> = PENALTIES.iter().filter_map(|&penalty| program.solve(penalty)).collect();
        let drop = |pair: &[Array1<f64>]| (program.mean.dot(&pair[0]) / program.mean.dot(&pair[1]) - 1.0).abs();
        let steadiest = solutions.windows(2).min_by(|a, b| drop(a).total_cmp(&drop(b)));
        let failure =
            || SolveError::Diverged("the convex program has no solution; excite the plant more widely".into());
        Ok(program.theta(&steadiest.ok_or_else(failure)?[1]))
    }
}

impl<'a> Program<'a> {
    fn new(observations: &'a Observations<'a>) -> Self {
        let Observations { class, probes, samples, fading_rate, discount_rate } = observations;
        let (probes, rms) = (probes.view(), |row: ArrayView1<f64>| (row.dot(&row) / row.len() as f64).sqrt());
        let parts = independent(probes.slice(s![..class.parts(), ..]).rows().into_iter());
        let size = Some(rms(probes.row(0))).filter(|size| *size > 0.0).unwrap_or(1.0);
        let rows = parts.iter().copied().chain(class.parts()..class.parts() + class.basis().len());
        let units = Array1::from_iter(rows.map(|row| size / rms(probes.row(row)).max(1e-100)));
        let mut errors = Array2::zeros((samples.len(), units.len()));
        for (mut row, sample) in errors.rows_mut().into_iter().zip(samples) {
            let entries =
                parts.iter().map(|&part| sample.changes[part]).chain(sample.integrals.iter().map(|entry| -entry));
            row.assign(&(Array1::from_iter(entries) * &units * (fading_rate / discount_rate / size)));
        }
        let mut mean = Array1::zeros(units.len());
        for (index, &part) in parts.iter().enumerate() {
            mean[index] = probes.row(part).sum() / probes.ncols() as f64 * units[index] / size;
        }
        let gram = errors.t().dot(&errors) / samples.len() as f64;
        let mut program = Self { observations, parts, units, size, gram, mean, cuts: Vec::new(), limits: Vec::new() };
        for probe in 0..probes.ncols() {
            let reach = 4.0 * (probes[[0, probe]].abs() + 0.01 * size).sqrt();
            for (control, push) in
                (0..class.controls()).flat_map(|control| [-reach, 0.0, reach].map(|push| (control, push)))
            {
                program.cut(
                    probe,
                    &Array1::from_shape_fn(class.controls(), |own| if own == control { push } else { 0.0 }),
                );
            }
        }
        program
    }

    fn theta(&self, unknowns: &Array1<f64>) -> Array1<f64> {
        (unknowns * &self.units).slice_move(s![self.parts.len()..])
    }

    /// At a probed state: a row of slopes for the cost and for each basis function.
    fn slopes(&self, probe: usize) -> Array2<f64> {
        let class = self.observations.class;
        let (first, column) = (class.parts() + class.basis().len(), self.observations.probes.lane(probe));
        Array2::from_shape_fn((class.basis().len() + 1, class.controls()), |(term, own)| {
            column[first + term * class.controls() + own]
        })
    }

    /// Adds `G <= H` at a probed state and a control.
    fn cut(&mut self, probe: usize, control: &Array1<f64>) {
        let (column, terms) = (self.observations.probes.lane(probe), self.slopes(probe).dot(control));
        let terms = &terms + &ArrayView1::from(&column[..terms.len()]);
        let row = self.parts.iter().map(|&part| column[part]).chain(terms.iter().skip(1).map(|term| -term));
        self.cuts.push(row.zip(&self.units).map(|(entry, unit)| entry * unit / self.size).collect());
        self.limits.push((terms[0] + 0.5 * control.dot(control)) / self.size);
    }

    /// Solves, and cuts wherever `G` is above `H` at the best control, until it nowhere is.
    fn solve(&mut self, penalty: f64) -> Option<Array1<f64>> {
        let mut unknowns = self.relaxed(penalty)?;
        for _ in 0..MOST_CUTS {
            let (known, weights) = (self.cuts.len(), ndarray::concatenate![Axis(0), [1.0], self.theta(&unknowns)]);
            for probe in 0..self.observations.probes.lanes() {
                self.cut(probe, &-weights.dot(&self.slopes(probe)));
                let last = self.cuts.len() - 1;
                if ArrayView1::from(&self.cuts[last]).dot(&unknowns) <= self.limits[last] + 1e-8 {
                    self.cuts.pop();
                    self.limits.pop();
                }
            }
            if self.cuts.len() == known {
                break;
            }
            let Some(tighter) = self.relaxed(penalty) else { break };
            unknowns = tighter;
        }
        Some(unknowns)
    }

    fn relaxed(&self, penalty: f64) -> Option<Array1<f64>> {
        let quadratic = penalty * &self.gram + RIDGE * Array2::<f64>::eye(self.units.len());
        let (mut quadratic, linear) = (Vec::from_iter(quadratic), (-&self.mean).to_vec());
        Some(quadprog::solve_qp(&mut quadratic, &linear, &self.cuts.concat(), &self.limits, 0, false).ok()?.sol.into())
    }
}

/// The places of the rows that the rows before them do not span.
fn independent<'a>(rows: impl Iterator<Item = ArrayView1<'a, f64>>) -> Vec<usize> {
    let mut kept: Vec<(usize, Array1<f64>)> = Vec::new();
    for (place, row) in rows.enumerate() {
        let rest = kept.iter().fold(row.to_owned(), |rest, (_, known)| &rest - &(rest.dot(known) * known));
        if rest.dot(&rest) > 1e-10 * row.dot(&row) {
            kept.push((place, &rest / rest.dot(&rest).sqrt()));
        }
    }
    kept.into_iter().map(|(place, _)| place).collect()
}
