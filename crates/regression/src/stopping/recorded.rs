//! Longstaff and Schwartz's method as they printed it, for paths that come from elsewhere.

use ndarray::{ArrayView2, ArrayView3, Axis};
use retrograde_core_types::{Block, SolveError};

use crate::{Basis, Design, Sums};

/// What [`longstaff_schwartz`] finds.
#[derive(Clone, Debug, PartialEq)]
pub struct Exercised {
    /// The mean discounted payoff.
    pub value: f64,
    /// For each path, the date on which it is exercised, if any.
    pub dates: Vec<Option<usize>>,
}

/// Values an option on recorded paths, regressing later cash flows on the paths that are in the money.
///
/// `features` is indexed by date, feature and path, and `payoffs` by date and path. `discount` applies between dates,
/// and from the present to the first. The value is that of the same paths as the fit, so it is no bound.
pub fn longstaff_schwartz(
    features: ArrayView3<f64>,
    payoffs: ArrayView2<f64>,
    discount: f64,
    design: &Design,
) -> Result<Exercised, SolveError> {
    let ((dates, _, paths), shape) = (features.dim(), payoffs.dim());
    if shape != (dates, paths) || paths == 0 {
        let message =
            format!("the features have {dates} dates and {paths} paths, and the payoffs {} and {}", shape.0, shape.1);
        return Err(SolveError::Settings(format!("{message}; they must agree, with at least one path")));
    }
    if !features.iter().chain(&payoffs).chain([&discount]).all(|number| number.is_finite()) {
        return Err(SolveError::Settings("a feature, a payoff or the discount is not finite".into()));
    }
    let (mut cash, mut exercised) = (Block::filled(1, paths, 0.0), vec![None; paths]);
    for (date, (features, payoffs)) in features.axis_iter(Axis(0)).zip(payoffs.rows()).enumerate().rev() {
        let in_the_money: Vec<_> = (0..paths).filter(|&path| payoffs[path] > 0.0).collect();
        let features = Block::from(features).gather(&in_the_money);
        let mut sums = Sums::new(Basis::new(design, &features), 1);
        sums.add(&features, &cash.gather(&in_the_money), None);
        let fitted = sums.solve().map_err(|error| SolveError::Diverged(format!("at date {date}, {error}")))?;
        for (&path, &go_on) in in_the_money.iter().zip(fitted.at(&features).row(0)) {
            if payoffs[path] > go_on {
                (cash.row_mut(0)[path], exercised[path]) = (payoffs[path], Some(date));
            }
        }
        cash.as_mut_slice().iter_mut().for_each(|cash| *cash *= discount);
    }
    Ok(Exercised { value: cash.as_slice().iter().sum::<f64>() / paths as f64, dates: exercised })
}
