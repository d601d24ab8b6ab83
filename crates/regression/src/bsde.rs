//! Regress-now for BSDEs: the backward scheme of Lemor, Gobet and Warin (Huré 2019, section 1.3.2.1).
//!
//! At each step `Z` is the regression of the next `Y` times the increment, over `dt`, and `Y` solves
//! `Y = E[next Y] + f(Y, Z) dt` by Picard iteration. Each increment is taken with its mirror image: half their sum
//! is the target for `Y`, and half their difference the one for `Z`.

use std::sync::Arc;

use ndarray::{Array2, s};
use retrograde_core_types::saved::{FieldReader, Unreadable, require};
use retrograde_core_types::{
    Block, BsdeFit, BsdeGraph, BsdeProblem, Control, Distribution, Fault, Features, Field, Law, Model, ModelProblem,
    Noise, Objective, Refinement, Saved, SavedFeatures, SolveError, Solver, State, Stream, Watch,
};
use retrograde_expr::{Expr, substitute};
use retrograde_numerics::{LeastSquares, multiply};
use serde::{Deserialize, Serialize};

use crate::fitted::PlainFit;
use crate::paths::{Batch, Forward, Paths};
use crate::{Basis, Design, Family, Fitted, MOST_PATHS, Regression, Scheme, Sums};

const PICARD_ROUNDS: usize = 3;

/// There are at least this many paths for each coefficient of `Z`.
const PATHS_PER_COEFFICIENT: usize = 4;

impl Solver<BsdeProblem, BsdeFit> for Regression {
    fn name(&self) -> &'static str {
        self.scheme.name()
    }

    fn assess(&self, problem: &Arc<BsdeProblem>) -> Result<String, SolveError> {
        self.check()?;
        match self.scheme {
            Scheme::Now => Ok(format!("Y and the {} components of Z can be regressed on paths", problem.noises())),
            _ => Err(SolveError::Unsuited("only regress-now solves a BSDE".into())),
        }
    }

    fn start(
        &self,
        problem: Arc<BsdeProblem>,
        seed: u64,
        _: &Watch,
    ) -> Result<Box<dyn Refinement<BsdeFit>>, SolveError> {
        self.assess(&problem)?;
        let twin = twin(&problem)?;
        // `Z` tells the components apart, so they cannot be sorted.
        let features = match self.basis {
            Family::Given(_) => self.features(&twin, &(0..problem.states()).collect::<Vec<_>>())?,
            _ => Features::unsorted(&twin)?,
        };
        let unmixing = unmixing(problem.graph())?;
        Ok(Box::new(Levels { settings: self.clone(), problem, features, unmixing, seed, level: 0 }))
    }
}

/// The BSDE as a control problem with `Y` and `Z` for controls, from which its features can be read.
fn twin(problem: &BsdeProblem) -> Result<ModelProblem, Fault> {
    let (graph, forward) = (problem.graph(), &problem.model().forward);
    let variables: Vec<_> = forward.states.iter().map(|state| state.variable.clone()).collect();
    let meanings = [
        (graph.state.clone(), Expr::concat(&variables)),
        (graph.time.clone(), forward.dt() * Model::step()),
        (graph.dt.clone(), forward.dt().into()),
    ];
    let running = graph.obstacle.as_ref().map_or(graph.driver.clone(), |obstacle| &graph.driver + &graph.y * obstacle);
    let written = substitute(&[graph.next.clone(), running, graph.terminal.clone()], &meanings);
    let (mut next, mut initial) =
        (written[0].components().into_iter(), problem.initial(1).lane(0).into_iter().map(Expr::scalar));
    let state = |variable: &Expr| {
        let shaped = |all: &mut dyn Iterator<Item = Expr>| {
            Expr::from_components(variable.shape(), &all.take(variable.shape().len()).collect::<Vec<_>>())
        };
        State::new(variable, shaped(&mut initial), shaped(&mut next))
    };
    let model = Model {
        horizon: forward.horizon,
        noises: vec![Noise::new(&graph.increment, Law::Brownian)],
        states: variables.iter().map(state).collect(),
        controls: vec![Control::real(&graph.y), Control::real(&graph.z)],
        running: written[1].clone(),
        terminal: written[2].clone(),
        ..Model::new(Objective::Maximize, forward.steps)
    };
    model.compile()
}

/// The matrix that turns the slopes of `Y` in independent increments into its slopes in the model's correlated ones.
fn unmixing(graph: &BsdeGraph) -> Result<Option<Array2<f64>>, SolveError> {
    let Some(entries) = graph.mixing.as_ref().and_then(Expr::as_constant) else { return Ok(None) };
    let size = graph.z.shape().len();
    let mut sums = LeastSquares::new(size, size);
    sums.add(
        Array2::from_shape_fn((size, size), |(row, column)| entries[row * size + column]).view(),
        Array2::eye(size).view(),
    );
    let inverse = sums.solve().map_err(|error| SolveError::Diverged(error.to_string()))?.coefficients;
    Ok(Some(inverse.t().as_standard_layout().into_owned()))
}

struct Levels {
    settings: Regression,
    problem: Arc<BsdeProblem>,
    features: Features,
    unmixing: Option<Array2<f64>>,
    seed: u64,
    level: u32,
}

impl Refinement<BsdeFit> for Levels {
    fn refine(&mut self, watch: &Watch) -> Result<Option<BsdeFit>, SolveError> {
        let (problem, count) = (&self.problem, self.features.count());
        let grown = |first: f64, factor: f64| (first * factor.powi(self.level as i32)) as usize;
        let spline = Design {
            degree: 3 + self.level as usize,
            monomials: grown(16.0, 1.8),
            knots: grown(if count == 1 { 12.0 } else { 6.0 }, 1.3),
            companions: self.level as usize / 2,
            compressed: 0,
            cells: 1,
        };
        let least =
            PATHS_PER_COEFFICIENT * problem.noises() * (count + spline.monomials.min(count * count) + spline.knots);
        let paths = self.settings.paths.unwrap_or(grown(4096.0, 2.5).max(least));
        if paths > MOST_PATHS || (self.is_fixed() && self.level > 0) {
            return Ok(None);
        }
        let steps = grown(problem.model().forward.steps as f64, 1.4) + self.level as usize;
        let mut solution =
            Solution { problem: problem.clone(), features: self.features.clone(), steps, fits: Vec::new() };
        let (design, mut store) = (
            self.settings.design(spline, paths, count),
            Paths::new(&solution, paths, self.settings.memory, self.seed, self.level),
        );
        for step in (0..steps).rev() {
            watch.working("regressing", steps - step, steps)?;
            let sample = store.sample(&design, |batch| solution.features_at(step, &batch.states(&solution, step)));
            let empty = Sums::new(Basis::new(&design, &sample), 1 + problem.noises());
            let add = |batch: &mut Batch, sums: &mut Sums| {
                let states = batch.states(&solution, step);
                let targets = solution.targets(
                    step,
                    &states,
                    self.unmixing.as_ref(),
                    paths >= least,
                    &mut batch.stream(step, true),
                );
                sums.add(&solution.features_at(step, &states), &targets, None);
            };
            let fitted = store.regress(step, &empty, watch, add)?;
            solution.fits.push(fitted);
        }
        self.level += 1;
        let size = solution.fits.iter().map(Fitted::size).max().unwrap_or(0);
        let (value, effort) = (
            solution.y(0, &problem.initial(1)).row(0)[0],
            format!("{paths} paths, {size} basis functions, {steps} steps"),
        );
        Ok(Some(BsdeFit { value, converges: false, field: Arc::new(solution), effort }))
    }

    fn is_fixed(&self) -> bool {
        self.settings.paths.is_some()
    }
}

/// `Y` and `Z` from some step on.
struct Solution {
    problem: Arc<BsdeProblem>,
    features: Features,
    steps: usize,
    /// From the last step back: the mean of the next `Y`, and `Z`.
    fits: Vec<Fitted>,
}

impl Solution {
    fn dt(&self) -> f64 {
        self.problem.horizon() / self.steps as f64
    }

    fn features_at(&self, step: usize, states: &Block) -> Block {
        self.features.at(step * self.problem.model().forward.steps / self.steps, states)
    }

    /// One row: `Y`, kept above any obstacle.
    fn y(&self, step: usize, states: &Block) -> Block {
        if step == self.steps {
            return self.problem.terminal(states);
        }
        let mut y = self.at(step, states).part(0..1);
        if let Some(obstacle) = self.problem.obstacle(step as f64 * self.dt(), states) {
            y.view_mut().zip_mut_with(&obstacle.view(), |y, floor| *y = y.max(*floor));
        }
        y
    }

    /// The targets for the mean of the next `Y` and for `Z`. With `lean_on_next`, the next step's `Z` takes most of
    /// the noise out of the latter; that needs enough paths, or its own noise would grow from step to step.
    fn targets(
        &self,
        step: usize,
        states: &Block,
        unmixing: Option<&Array2<f64>>,
        lean_on_next: bool,
        rng: &mut Stream,
    ) -> Block {
        let (problem, dt, lanes) = (&self.problem, self.dt(), states.lanes());
        let mut independent = Block::scratch(problem.noises(), lanes);
        Distribution::Normal { mean: 0.0, sd: dt.sqrt() }.fill(rng, independent.as_mut_slice());
        let increments = problem.correlated(independent.clone());
        let later = |increments: &Block| self.y(step + 1, &problem.next(step as f64 * dt, dt, states, increments));
        let (up, down) = (later(&increments), later(&(-&increments.view()).view().into()));
        let mut targets = match self.fits.last().filter(|_| lean_on_next) {
            Some(next) => next.at(&self.features_at(step, states)),
            None => Block::filled(1 + problem.noises(), lanes, 0.0),
        };
        let explained = (&targets.view().slice(s![1.., ..]) * &increments.view()).sum_axis(ndarray::Axis(0));
        let surprises = (0.5 * (&up.view() - &down.view()) - explained) / dt;
        let mut directions = independent.clone();
        unmixing.inspect(|unmixing| multiply(unmixing.view(), independent.view(), directions.view_mut()));
        targets.view_mut().slice_mut(s![1.., ..]).scaled_add(1.0, &(&directions.view() * &surprises));
        targets.view_mut().slice_mut(s![..1, ..]).assign(&(0.5 * (&up.view() + &down.view())));
        targets
    }
}

impl Forward for Solution {
    fn initial(&self, lanes: usize) -> Block {
        self.problem.initial(lanes)
    }

    fn next(&self, step: usize, states: &Block, rng: &mut Stream) -> Block {
        let increments = self.problem.increments(self.dt(), states.lanes(), rng);
        self.problem.next(step as f64 * self.dt(), self.dt(), states, &increments)
    }
}

impl Field for Solution {
    fn steps(&self) -> usize {
        self.steps
    }

    fn at(&self, step: usize, states: &Block) -> Block {
        let mut y_z = self.fits[self.steps - 1 - step].at(&self.features_at(step, states));
        let means = y_z.part(0..1);
        for _ in 0..PICARD_ROUNDS {
            let rates = self.problem.driver(step as f64 * self.dt(), states, &y_z);
            let terms = means.row(0).iter().zip(rates.row(0));
            y_z.row_mut(0).iter_mut().zip(terms).for_each(|(y, (mean, rate))| *y = mean + rate * self.dt());
        }
        y_z
    }

    fn save(&self) -> Option<Saved> {
        let fits = self.fits.iter().map(PlainFit::of).collect();
        Saved::new(FIELD_READER.form, &PlainSolution { features: self.features.save(), fits })
    }
}

/// Reads back the fields of regress-now.
pub const FIELD_READER: FieldReader = FieldReader { form: "regression-field", restore };

#[derive(Serialize, Deserialize)]
struct PlainSolution {
    features: SavedFeatures,
    fits: Vec<PlainFit>,
}

fn restore(saved: &Saved, problem: &Arc<BsdeProblem>) -> Result<Arc<dyn Field>, Unreadable> {
    let PlainSolution { features, fits } = saved.read()?;
    require(!fits.is_empty(), "the number of steps")?;
    let (features, steps) = (features.restore(&twin(problem)?)?, fits.len());
    let fits =
        fits.into_iter().map(|fit| fit.restore(features.count(), 1 + problem.noises())).collect::<Result<_, _>>()?;
    Ok(Arc::new(Solution { problem: problem.clone(), features, steps, fits }))
}
