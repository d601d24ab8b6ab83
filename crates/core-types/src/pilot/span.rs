//! Summaries of weighted samples.

/// A span leaves out this chance in each tail.
const TAIL: f64 = 1e-8;

/// A coordinate that shows no more values than this, each many times, is taken to have no others.
const MOST_SEEN_ATOMS: usize = 8;

/// Where one coordinate goes at one step.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    /// Its ends, but for a chance of one in a hundred million.
    pub ends: [f64; 2],
    /// Its ends, but for a chance of one in ten thousand.
    pub likely: [f64; 2],
    /// The quantiles at 7%, 50% and 93%: a standard deviation and a half apart for a normal.
    pub bulk: [f64; 3],
    /// All its values, in order, if they are few.
    pub atoms: Option<Vec<f64>>,
    /// Whether it takes whole numbers only.
    pub whole: bool,
}

/// Where a problem goes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Region {
    /// By step, the last one's end included, and by state.
    pub states: Vec<Vec<Span>>,
    /// By step and by coordinate of the post-decision point, for those that are not states.
    pub post: Vec<Vec<Option<Span>>>,
}

impl Span {
    /// The same, with whatever lies outside `lo` to `hi` moved onto those.
    pub fn within(&self, lo: f64, hi: f64) -> Self {
        let moved = |value: f64| value.max(lo).min(hi);
        Self { ends: self.ends.map(moved), likely: self.likely.map(moved), bulk: self.bulk.map(moved), ..self.clone() }
    }

    pub(super) fn set_atoms(&mut self, atoms: Vec<f64>) {
        self.ends = [atoms[0], atoms[atoms.len() - 1]];
        self.atoms = Some(atoms);
    }
}

/// The particles of positive weight, in order of one coordinate.
pub(super) struct Marginal {
    /// Value, weight and lane.
    sorted: Vec<(f64, f64, usize)>,
    total: f64,
}

impl Marginal {
    /// `None` if no particle has weight and a finite value.
    pub fn new(values: &[f64], weights: &[f64]) -> Option<Self> {
        let particles =
            values.iter().zip(weights).enumerate().map(|(lane, (&value, &weight))| (value + 0.0, weight, lane));
        let mut sorted: Vec<_> = particles.filter(|(value, weight, _)| *weight > 0.0 && value.is_finite()).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        (!sorted.is_empty()).then(|| Self { total: sorted.iter().map(|particle| particle.1).sum(), sorted })
    }

    /// The value with a chance of `tail` beyond it, below (`end` 0) or above.
    pub fn quantile(&self, end: usize, tail: f64) -> f64 {
        let (mut mass, last) = (0.0, self.sorted.len() - 1);
        let mut inward = (0..=last).map(|index| self.sorted[if end == 0 { index } else { last - index }]);
        let reached = inward.find(|particle| {
            mass += particle.1;
            mass >= tail * self.total
        });
        reached.unwrap_or(self.sorted[last]).0
    }

    fn ties(&self) -> impl DoubleEndedIterator<Item = &[(f64, f64, usize)]> {
        self.sorted.chunk_by(|a, b| b.0 - a.0 <= 1e-12 * a.0.abs())
    }

    pub fn span(&self) -> Span {
        let ends = |tail| [0, 1].map(|end| self.quantile(end, tail));
        let [low, high] = ends(0.07);
        let whole =
            self.sorted.iter().all(|particle| (particle.0 - particle.0.round()).abs() < 1e-9 && particle.0.abs() < 1e9)
                && self.sorted[0].0.round() != self.sorted[self.sorted.len() - 1].0.round();
        let mut span =
            Span { ends: ends(TAIL), likely: ends(1e-4), bulk: [low, self.quantile(0, 0.5), high], atoms: None, whole };
        if !whole && self.ties().nth(MOST_SEEN_ATOMS).is_none() && self.ties().all(|tie| tie.len() > 3) {
            span.set_atoms(self.ties().map(|tie| tie[0].0).collect());
        }
        span
    }

    /// Lowers each particle's entry of `rarities` to the chance of a value as extreme as its own.
    pub fn note_rarities(&self, rarities: &mut [f64]) {
        let mut note = |ties: &mut dyn Iterator<Item = &[(f64, f64, usize)]>| {
            let mut mass = 0.0;
            for tie in ties {
                mass += tie.iter().map(|particle| particle.1).sum::<f64>() / self.total;
                tie.iter().for_each(|particle| rarities[particle.2] = rarities[particle.2].min(mass));
                if mass > 0.5 {
                    break;
                }
            }
        };
        note(&mut self.ties());
        note(&mut self.ties().rev());
    }
}
