//! The distribution of what a policy earns, beside that of the naive strategy.

use rayon::prelude::*;
use retrograde_core_types::jump::{LANES, Naive, payoffs};
use retrograde_core_types::{Policy, Problem, Purpose, SolveError, Watch, stream};

use crate::MarketMaking;

/// The maker's gain in wealth, less her penalties, on each of some paths.
#[derive(Clone, Debug, PartialEq)]
pub struct Profits {
    /// Under the policy.
    pub policy: Vec<f64>,
    /// With an order at each best price at all times, on the same random draws.
    pub naive: Vec<f64>,
}

impl MarketMaking {
    /// Runs `policy` and the naive strategy on the first `paths` of those by which a solve with this `seed` is marked.
    pub fn profits(&self, policy: &dyn Policy, paths: usize, seed: u64, watch: &Watch) -> Result<Profits, SolveError> {
        let run = |policy: &dyn Policy| {
            let block = |block: usize| {
                let start = (self.spec().initial(LANES), stream(seed, Purpose::Evaluation, block as u64));
                payoffs(self, policy, None, start, watch).map(|[plain, _]| plain)
            };
            let blocks: Vec<_> = (0..paths.div_ceil(LANES)).into_par_iter().map(block).collect();
            blocks.into_iter().collect::<Result<Vec<_>, _>>().map(|blocks| blocks.concat()[..paths].to_vec())
        };
        Ok(Profits { policy: run(policy)?, naive: run(&Naive(self))? })
    }
}
