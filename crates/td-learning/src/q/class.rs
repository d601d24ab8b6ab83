//! The linear class of Q-functions, `H = c + theta . psi`, and its minimum over the control.
//!
//! With `c` quadratic in the control and `psi` affine in it, the minimum is known in closed form. Write `w = (1, theta)`
//! and measure the control as `v`, in the units that make its cost `|v|^2 / 2`. Then `H = w . level + v . (w . slope) +
//! |v|^2 / 2`, which is least at `v = -(w . slope)`.

use ndarray::{Array1, ArrayView1};
use retrograde_core_types::{Agent, Block, Fault, Place, Plant};
use retrograde_expr::{Expr, Tape, substitute};

/// One agent's class.
pub struct QClass {
    basis: Vec<Expr>,
    levels: Vec<Expr>,
    slopes: Vec<Vec<Expr>>,
    /// The lower Cholesky factor of the cost's curvature in the control.
    factor: Vec<Vec<Expr>>,
    /// The minimum is a sum of parts: each level times its weight, then for each of these pairs, minus the product of
    /// their slopes times their weights.
    pairs: Vec<(usize, usize)>,
    /// Gives the parts, the basis and the slopes from states and controls.
    tape: Tape<f64>,
}

fn total(terms: impl IntoIterator<Item = Expr>) -> Expr {
    terms.into_iter().fold(Expr::scalar(0.0), |sum, term| sum + term)
}

impl QClass {
    /// The class of one of a plant's agents, over `basis`.
    pub fn new(plant: &Plant, agent: &Agent, basis: Vec<Expr>) -> Result<Self, Fault> {
        let own: Vec<_> = agent.controls.iter().map(|&control| plant.controls[control].clone()).collect();
        let idle: Vec<_> = own.iter().map(|control| (control.clone(), Expr::scalar(0.0))).collect();
        let curvature: Vec<_> = agent.cost.gradient(&own).iter().map(|slope| slope.gradient(&own)).collect();
        if curvature.iter().flatten().any(|entry| entry.depends_on(&own)) {
            return Err(Fault::at(
                &Place::new(&["payoff", "running"]),
                "Q-learning needs a payoff that is quadratic in the controls",
            ));
        } else if let Some(term) = basis.iter().find(|term| Expr::concat(&term.gradient(&own)).depends_on(&own)) {
            let fault =
                Fault::at(&Place::new(&["learning", "basis"]), format!("`{term}` is not affine in the controls"));
            return Err(fault.help("the payoff already supplies the squares of the controls"));
        }
        let (factor, terms) = (cholesky(&curvature), [std::slice::from_ref(&agent.cost), &basis].concat());
        let levels = substitute(&terms, &idle);
        let slopes: Vec<_> =
            terms.iter().map(|term| forward(&factor, &substitute(&term.gradient(&own), &idle))).collect();
        let sloped: Vec<_> = (0..terms.len()).filter(|&term| terms[term].depends_on(&own)).collect();
        let pairs: Vec<_> =
            sloped.iter().flat_map(|&a| sloped.iter().filter(move |&&b| b <= a).map(move |&b| (a, b))).collect();
        let product = |&(a, b): &(usize, usize)| {
            total(slopes[a].iter().zip(&slopes[b]).map(|(a, b)| a * b)) * if a == b { 0.5 } else { 1.0 }
        };
        let outputs = [levels.clone(), pairs.iter().map(product).collect(), basis.clone(), slopes.concat()].concat();
        let tape = Tape::compile(&[], &[plant.states.as_slice(), &plant.controls].concat(), &outputs);
        Ok(Self { tape: tape.map_err(|error| Fault::new(error.to_string()))?, basis, levels, slopes, factor, pairs })
    }

    /// The basis functions.
    pub fn basis(&self) -> &[Expr] {
        &self.basis
    }

    pub(super) fn parts(&self) -> usize {
        self.levels.len() + self.pairs.len()
    }

    pub(super) fn controls(&self) -> usize {
        self.factor.len()
    }

    /// A row for each part of the minimum, then for each basis function, then for each control of each slope.
    pub(super) fn evaluate(&self, states: &Block, controls: &Block) -> Result<Block, Fault> {
        let mut rows = Block::scratch(self.tape.output_rows(), states.lanes());
        self.tape.run(states.lanes(), &[], &[states.as_slice(), controls.as_slice()], &mut [rows.as_mut_slice()]);
        if rows.as_slice().iter().all(|entry| entry.is_finite()) {
            return Ok(rows);
        }
        let message = "along the trajectory, the payoff or the basis is not finite, or some control costs nothing";
        Err(Fault::at(&Place::new(&["payoff", "running"]), message)
            .help("give each control a cost that grows as its square"))
    }

    /// The factor on each part in the minimum of `H`.
    pub(super) fn weights(&self, theta: ArrayView1<f64>) -> Array1<f64> {
        let weight = |term: usize| if term == 0 { 1.0 } else { theta[term - 1] };
        (0..self.levels.len()).map(weight).chain(self.pairs.iter().map(|&(a, b)| -weight(a) * weight(b))).collect()
    }

    /// The gradient in `theta` of the weights' product with `parts`.
    pub(super) fn gradient(&self, theta: ArrayView1<f64>, parts: ArrayView1<f64>) -> Array1<f64> {
        let weight = |term: usize| if term == 0 { 1.0 } else { theta[term - 1] };
        let mut gradient = Array1::from_iter(parts.iter().take(self.levels.len()).copied());
        for (&(a, b), part) in self.pairs.iter().zip(parts.iter().skip(self.levels.len())) {
            gradient[a] -= weight(b) * part;
            gradient[b] -= weight(a) * part;
        }
        gradient.slice_move(ndarray::s![1..])
    }

    /// The controls that minimise `H`, and that minimum, as expressions of the states.
    pub fn minimum(&self, theta: ArrayView1<f64>) -> (Vec<Expr>, Expr) {
        let weights = || [1.0].into_iter().chain(theta.iter().copied());
        let slope =
            |control: usize| total(weights().zip(&self.slopes).map(|(weight, slope)| -weight * &slope[control]));
        let mut controls: Vec<_> = (0..self.controls()).map(slope).collect();
        let level = total(weights().zip(&self.levels).map(|(weight, level)| weight * level));
        let least = level - 0.5 * total(controls.iter().map(|control| control * control));
        for row in (0..controls.len()).rev() {
            let later = total((row + 1..controls.len()).map(|other| &self.factor[other][row] * &controls[other]));
            controls[row] = (&controls[row] - later) / &self.factor[row][row];
        }
        (controls, least)
    }
}

fn cholesky(matrix: &[Vec<Expr>]) -> Vec<Vec<Expr>> {
    let mut factor: Vec<Vec<Expr>> = Vec::new();
    for (index, own) in matrix.iter().enumerate() {
        let mut row = forward(&factor, &own[..index]);
        row.push((&own[index] - total(row.iter().map(|entry| entry * entry))).sqrt());
        factor.push(row);
    }
    factor
}

/// Solves with a lower triangular matrix.
fn forward(factor: &[Vec<Expr>], right: &[Expr]) -> Vec<Expr> {
    let mut solved: Vec<Expr> = Vec::new();
    for (index, (row, right)) in factor.iter().zip(right).enumerate() {
        solved.push((right - total(row.iter().zip(&solved).map(|(entry, known)| entry * known))) / &row[index]);
    }
    solved
}
