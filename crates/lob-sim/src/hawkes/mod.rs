//! Multivariate Hawkes processes with exponential kernels.

mod fit;
mod likelihood;

use ndarray::Array2;
use rand::RngExt;
use rand_distr::Exp1;
use retrograde_core_types::{Fault, Place, Purpose, readable, stream};

pub(crate) use self::fit::{Record, fit};

/// The most events that one simulation may be expected to hold.
const MOST_ARRIVALS: f64 = 2e8;

/// How events excite others. One of kind `j` adds `children[[m, j]] * decays[m] * exp(-decays[m] * age)` to the rate
/// of kind `m`.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// The mean number of events of the row's kind that one of the column's kind sets off directly.
    pub children: Array2<f64>,
    /// For each row, the rate at which its excitation fades.
    pub decays: Vec<f64>,
}

impl Kernel {
    /// No excitation among this many kinds.
    pub fn none(kinds: usize) -> Self {
        Self { children: Array2::zeros((kinds, kinds)), decays: vec![1.0; kinds] }
    }

    /// The spectral radius of `children`. The process is stable if it is below 1.
    pub fn radius(&self) -> f64 {
        // For a matrix with no negative entry, r is above the radius just when elimination on rI - A has positive pivots.
        let is_above = |radius: f64| {
            let mut matrix = Array2::<f64>::eye(self.children.nrows()) * radius - &self.children;
            (0..matrix.nrows()).all(|pivot| {
                let leading = matrix.row(pivot).to_owned();
                for mut row in matrix.rows_mut().into_iter().skip(pivot + 1) {
                    let factor = row[pivot] / leading[pivot];
                    row.scaled_add(-factor, &leading);
                }
                leading[pivot] > 0.0
            })
        };
        let largest = self.children.rows().into_iter().map(|row| row.sum()).fold(0.0, f64::max);
        let halve = |[lo, hi]: [f64; 2], _| {
            if is_above(lo.midpoint(hi)) { [lo, lo.midpoint(hi)] } else { [lo.midpoint(hi), hi] }
        };
        (0..60).fold([0.0, largest], halve)[1]
    }

    /// Refuses a kernel that is not one for this many kinds, or is unstable.
    pub fn check(&self, kinds: usize) -> Result<(), Fault> {
        let at = |key: &str, message: String| Fault::at(&Place::new(&["hawkes", key]), message);
        if self.children.dim() != (kinds, kinds) || !self.children.iter().all(|own| (0.0..1e9).contains(own)) {
            return Err(at("children", format!("`children` must be {kinds} by {kinds}, with entries from 0 to 1e9")));
        } else if self.decays.len() != kinds || !self.decays.iter().all(|own| *own > 0.0 && own.is_finite()) {
            return Err(at("decay", format!("`decay` must be one finite number above 0, or {kinds} of them")));
        }
        match self.radius() {
            ..0.999_999_999 => Ok(()),
            radius => {
                Err(at("children", format!("the kernel is unstable: its spectral radius is {}", readable(radius)))
                    .help("it must be below 1, or each event sets off endlessly many"))
            }
        }
    }

    /// The rows that anything excites.
    pub(crate) fn excited(&self) -> impl Iterator<Item = usize> {
        (0..self.decays.len()).filter(|&row| self.children.row(row).iter().any(|&own| own > 0.0))
    }

    /// What an event of the column's kind adds to the row's rate at once.
    pub(crate) fn kick(&self, row: usize, column: usize) -> f64 {
        self.children[[row, column]] * self.decays[row]
    }
}

/// What past events add to each rate.
#[derive(Clone, Debug)]
pub(crate) struct Excitation {
    rates: Vec<f64>,
    /// Runs of rows with the same decay, as that decay and their number.
    runs: Vec<(f64, usize)>,
    kicks: Vec<Vec<f64>>,
}

impl Excitation {
    pub fn new(kernel: &Kernel) -> Self {
        let kinds = kernel.decays.len();
        Self {
            rates: vec![0.0; kinds],
            runs: kernel.decays.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect(),
            kicks: (0..kinds).map(|column| (0..kinds).map(|row| kernel.kick(row, column)).collect()).collect(),
        }
    }

    pub fn rates(&self) -> &[f64] {
        &self.rates
    }

    #[inline]
    pub fn fade(&mut self, wait: f64) {
        let mut rates = self.rates.iter_mut();
        for &(decay, rows) in &self.runs {
            let left = (-decay * wait).exp();
            rates.by_ref().take(rows).for_each(|rate| *rate *= left);
        }
    }

    #[inline]
    pub fn kick(&mut self, kind: usize) {
        self.rates.iter_mut().zip(&self.kicks[kind]).for_each(|(rate, kick)| *rate += kick);
    }
}

/// The rate within which `mark` falls when they lie end to end, if it is not beyond them all.
#[inline]
pub(crate) fn pick(rates: impl ExactSizeIterator<Item = f64>, mark: f64) -> Option<usize> {
    // Counting has no branch to mispredict.
    let (len, mut sum) = (rates.len(), 0.0);
    let passed = rates.fold(0usize, |passed, rate| {
        sum += rate;
        passed.wrapping_add(usize::from(sum <= mark))
    });
    (passed < len).then_some(passed)
}

/// Events from time 0 to a horizon, in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arrivals {
    /// When each came.
    pub times: Vec<f64>,
    /// The kind of each.
    pub kinds: Vec<u16>,
    /// When the record ends.
    pub horizon: f64,
}

/// A Hawkes process that starts with no excitation.
#[derive(Clone, Debug, PartialEq)]
pub struct Hawkes {
    /// The rate of each kind without excitation.
    pub baseline: Vec<f64>,
    /// The excitation.
    pub kernel: Kernel,
}

impl Hawkes {
    /// Simulates exactly, by thinning (Ogata, 1981).
    pub fn simulate(&self, horizon: f64, seed: u64) -> Result<Arrivals, Fault> {
        self.kernel.check(self.baseline.len())?;
        let expected = horizon * self.baseline.iter().sum::<f64>() / (1.0 - self.kernel.radius());
        if !(self.baseline.iter().all(|&rate| rate >= 0.0) && horizon >= 0.0 && expected <= MOST_ARRIVALS) {
            return Err(Fault::new(format!(
                "rates and the horizon must be from 0 up, and give at most {MOST_ARRIVALS:e} events"
            )));
        }
        let (mut rng, mut excitation) = (stream(seed, Purpose::Evaluation, 0), Excitation::new(&self.kernel));
        let (mut arrivals, mut time) = (Arrivals { horizon, ..Arrivals::default() }, 0.0);
        let steady: f64 = self.baseline.iter().sum();
        loop {
            let total = steady + excitation.rates().iter().sum::<f64>();
            let wait = rng.sample::<f64, _>(Exp1) / total;
            time += wait;
            if time > horizon {
                return Ok(arrivals);
            }
            excitation.fade(wait);
            let rates = self.baseline.iter().zip(excitation.rates()).map(|(base, extra)| base + extra);
            if let Some(kind) = pick(rates, total * rng.random::<f64>()) {
                excitation.kick(kind);
                arrivals.times.push(time);
                arrivals.kinds.push(kind as u16);
            }
        }
    }

    /// The process of greatest likelihood, and the logarithm of that. Without a `decay`, each row's is fitted too.
    /// Events at the same time do not excite each other.
    pub fn fit(arrivals: &Arrivals, decay: Option<f64>) -> Result<(Self, f64), Fault> {
        let Arrivals { times, kinds, horizon } = arrivals;
        let is_within = times.first().is_some_and(|&first| first >= 0.0) && times.last() <= Some(horizon);
        if !(is_within && times.is_sorted() && times.len() == kinds.len() && *horizon > 0.0 && horizon.is_finite()) {
            return Err(Fault::new("there must be events, each with a kind, in order of time from 0 to the horizon"));
        } else if decay.is_some_and(|decay| !(decay > 0.0 && decay.is_finite())) {
            return Err(Fault::new("the decay must be finite and above 0"));
        }
        Ok(fit(arrivals, decay))
    }
}
