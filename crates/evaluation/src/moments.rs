//! Running means and variances.

/// The size, mean and sum of squared deviations of a sample.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moments {
    pub count: usize,
    pub mean: f64,
    squares: f64,
}

impl Moments {
    pub fn of(sample: &[f64]) -> Self {
        // Centred on the first entry, a sample of equal numbers has no variance at all.
        let mean = sample[0] + sample.iter().map(|value| value - sample[0]).sum::<f64>() / sample.len() as f64;
        Self { count: sample.len(), mean, squares: sample.iter().map(|value| (value - mean).powi(2)).sum() }
    }

    pub fn merge(&mut self, other: Self) {
        let (gap, share) = (other.mean - self.mean, other.count as f64 / (self.count + other.count) as f64);
        self.squares += other.squares + gap * gap * share * self.count as f64;
        self.mean += gap * share;
        self.count += other.count;
    }

    pub fn deviation(&self) -> f64 {
        (self.squares / (self.count.max(2) - 1) as f64).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_equals_pooling() {
        let (sample, mut merged) = ([1e9 + 1.0, 1e9 + 2.0, 1e9 + 4.0, 1e9 + 8.0, 1e9 + 10.0], Moments::default());
        sample.chunks(2).for_each(|part| merged.merge(Moments::of(part)));
        assert_eq!((merged.count, merged.mean), (5, 1e9 + 5.0));
        assert!((merged.deviation() - 15f64.sqrt()).abs() < 1e-7);
    }
}
