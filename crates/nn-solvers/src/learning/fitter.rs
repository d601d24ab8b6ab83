//! Fitting a head to targets at one step after another, each from the weights of the last.

use std::sync::Arc;

use retrograde_core_types::{SolveError, Stream, Watch};
use retrograde_expr::Expr;
use retrograde_neural::{Engine, Samples, Scaling};
use retrograde_numerics::Block;

use super::{Head, Learned, backfit};
use crate::compiler::{Dials, Function, Given, Trainer};
use crate::effort::Effort;
use crate::model::vector;

/// Scales are measured on this many lanes.
const PROBED_LANES: usize = 1024;
/// Least squares takes time in the square of its unknowns, and is left out beyond this many.
const MOST_UNKNOWNS: usize = 300;
/// Keeps least squares from weights that fit the samples and go wild just beyond them.
const RIDGE: f64 = 3e-6;

/// Shows the host what a head reads and gives.
pub(crate) struct Probe(Function<3>);

impl Probe {
    pub fn new(engine: &Engine, head: &Head, data: &[Expr]) -> Result<Self, SolveError> {
        Function::new(engine, &[head], data, [&head.input, &head.factors, &head.output].map(Expr::clone)).map(Self)
    }

    /// The input, the factors and the output in the first few lanes.
    pub fn glance(&self, learned: &Learned, dials: Dials, data: &[&Samples], stream: &mut Stream) -> [Block; 3] {
        let lanes = PROBED_LANES.min(data[0].lanes());
        self.0.run_on(lanes, Given { dials, learned: &[learned], data }, stream).map(|samples| samples.to_block())
    }
}

pub(crate) struct Fitter {
    head: Arc<Head>,
    probe: Probe,
    places: Function<1>,
    /// The input and the factors.
    regressors: Function<2>,
    trainer: Trainer,
    /// What Adam goes on from. Least squares works on a copy, as it leaves weights that Adam would upset.
    chain: Option<Learned>,
    effort: Effort,
}

impl Fitter {
    /// A fitter by least squares, for a head that reads `data`.
    pub fn new(engine: &Engine, head: &Arc<Head>, data: &[Expr], effort: &Effort) -> Result<Self, SolveError> {
        let loss = |targets: &Expr| ((&head.output - targets) / Dials::variables().unit).pow(2.0).sum();
        Self::with_loss(engine, head, data, effort, loss)
    }

    /// `loss` takes the targets, and the output must be near them where it is least.
    pub fn with_loss(
        engine: &Engine,
        head: &Arc<Head>,
        data: &[Expr],
        effort: &Effort,
        loss: impl FnOnce(&Expr) -> Expr,
    ) -> Result<Self, SolveError> {
        let targets = vector("targets", head.size());
        let places: Vec<Expr> = head.tables.iter().map(|table| table.place.clone()).collect();
        let factors = Expr::concat(&[1.0.into(), &head.factors - head.numbers().next().expect("the centres")]);
        Ok(Self {
            head: head.clone(),
            probe: Probe::new(engine, head, data)?,
            places: Function::new(engine, &[], data, [Expr::concat(&places)])?,
            regressors: Function::new(engine, &[head], data, [head.input.clone(), factors])?,
            trainer: Trainer::new(
                engine,
                head,
                &[],
                &[data, std::slice::from_ref(&targets)].concat(),
                &loss(&targets),
            )?,
            chain: None,
            effort: effort.clone(),
        })
    }

    /// Fits the tables, then the network by Adam, then its last layer by least squares if `exactly`.
    pub fn fit(
        &mut self,
        step: usize,
        data: &[&Samples],
        targets: &Samples,
        exactly: bool,
        stream: &mut Stream,
        watch: &Watch,
    ) -> Result<Learned, SolveError> {
        let schedule = self.effort.schedule(&self.head, self.chain.is_none());
        let mut chain = self.chain.take().unwrap_or_else(|| self.head.blank(stream));
        let wanted = targets.to_block();
        let dials = Dials { unit: mean_deviation(&wanted), ..Dials::default().at(step) };
        let mut left = wanted.clone();
        if !self.head.tables.is_empty() {
            let [places] = self.places.run(Given { dials, learned: &[], data }, stream);
            chain.numbers.splice(1.., backfit::fit(&self.head.tables, &places.to_block(), &mut left)?);
        }
        let [input, factors, output] = self.probe.glance(&chain, dials, data, stream);
        let mut errors = wanted.gather(&(0..output.lanes()).collect::<Vec<_>>());
        errors.view_mut().scaled_add(-1.0, &output.view());
        chain.rescale(Scaling::of(&input), Scaling::of(&factors), &Scaling::of(&left).spread);
        recentre(&mut chain, &factors, errors);

        let given = Given { dials, learned: &[], data: &[data, &[targets]].concat() };
        self.trainer.minimise(&mut chain, given, &schedule, stream, watch)?;
        let mut fitted = self.chain.insert(chain).clone();
        if exactly && (1 + factors.rows()) * fitted.network.architecture().features() <= MOST_UNKNOWNS {
            let [input, factors] = self.regressors.run(Given { dials, learned: &[&fitted], data }, stream);
            fitted.network.fit_coefficients(&input.to_block(), &factors.to_block(), &left, RIDGE)?;
        }
        Ok(fitted)
    }
}

/// Moves the centre of each coefficient to take out its share of `errors`, which would cost Adam many steps.
fn recentre(learned: &mut Learned, factors: &Block, mut errors: Block) {
    let (centres, size) = (&mut learned.network.output.centre, errors.rows());
    for output in 0..size {
        let errors = errors.row_mut(output);
        for factor in 0..=factors.rows() {
            let at = |lane: usize| factor.checked_sub(1).map_or(1.0, |k| factors.row(k)[lane] - learned.numbers[0][k]);
            let usable = || (0..errors.len()).filter(|&lane| (errors[lane] * at(lane)).is_finite());
            let slope = usable().map(|lane| errors[lane] * at(lane)).sum::<f64>()
                / usable().map(|lane| at(lane).powi(2)).sum::<f64>();
            if slope.is_finite()
                && (factor == 0 || factors.row(factor - 1).iter().any(|&x| x != factors.row(factor - 1)[0]))
            {
                centres[factor * size + output] += slope;
                errors.iter_mut().enumerate().for_each(|(lane, error)| *error -= slope * at(lane));
            }
        }
    }
}

/// The mean distance of a finite entry from the mean of its row, or a stand-in if there is none.
fn mean_deviation(block: &Block) -> f64 {
    let centres = Scaling::of(block).centre;
    let distances =
        centres.iter().enumerate().flat_map(|(row, centre)| block.row(row).iter().map(move |x| (x - centre).abs()));
    let mean = distances.filter(|distance| distance.is_finite()).sum::<f64>() / block.as_slice().len() as f64;
    let size = centres.iter().fold(0.0, |size: f64, centre| size.max(centre.abs()));
    Some(mean.max(1e-4 * size)).filter(|unit| unit.is_normal()).unwrap_or(1.0)
}
