//! A law on finitely many points, which is also a quadrature rule.

use crate::jacobi::Jacobi;

/// Nodes in increasing order, with positive weights that sum to 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// Where the integrand is evaluated.
    pub nodes: Vec<f64>,
    /// The probability of each node.
    pub weights: Vec<f64>,
}

impl Rule {
    /// All the mass on one node.
    pub fn point(node: f64) -> Self {
        Self { nodes: vec![node], weights: vec![1.0] }
    }

    /// Sorts `(node, mass)` pairs, merges equal nodes, drops those without mass and normalises.
    pub fn from_masses(masses: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let mut masses: Vec<_> = masses.into_iter().collect();
        masses.retain(|&(_, mass)| mass > 0.0);
        masses.sort_by(|a, b| a.0.total_cmp(&b.0));
        masses.dedup_by(|later, kept| {
            let same_node = later.0 == kept.0;
            if same_node {
                kept.1 += later.1;
            }
            same_node
        });
        let total: f64 = masses.iter().map(|&(_, mass)| mass).sum();
        let normalised = masses.into_iter().map(|(node, mass)| (node, mass / total));
        let (nodes, weights) = normalised.filter(|&(_, weight)| weight > 0.0).unzip();
        Self { nodes, weights }
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether there are no nodes, which no valid law gives.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// The `(node, weight)` pairs.
    pub fn iter(&self) -> impl Iterator<Item = (f64, f64)> + '_ {
        self.nodes.iter().copied().zip(self.weights.iter().copied())
    }

    /// The weighted sum of `f` over the nodes.
    pub fn expect(&self, mut f: impl FnMut(f64) -> f64) -> f64 {
        self.iter().map(|(node, weight)| weight * f(node)).sum()
    }

    /// The mean of the nodes.
    pub fn mean(&self) -> f64 {
        self.expect(|x| x)
    }

    /// The variance of the nodes.
    pub fn variance(&self) -> f64 {
        let mean = self.mean();
        self.expect(|x| (x - mean).powi(2))
    }

    /// The rule for `f(X)`.
    pub fn map(&self, mut f: impl FnMut(f64) -> f64) -> Self {
        Self::from_masses(self.iter().map(|(node, weight)| (f(node), weight)))
    }

    /// The Gauss rule of this rule: at most `nodes` nodes, with the same moments up to degree `2 * nodes - 1`.
    pub fn reduced(&self, nodes: usize) -> Self {
        let nodes = nodes.max(1);
        if nodes >= self.len() { self.clone() } else { Jacobi::of_rule(self, nodes).gauss_rule() }
    }
}
