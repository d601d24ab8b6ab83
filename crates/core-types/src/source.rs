//! Scalar sources of randomness. Every noise of a model is a function of a few of them.

use std::collections::HashMap;

use rand::Rng;

use crate::{Block, Distribution};

/// A kind of distribution whose arguments depend on the step, the state or the control.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Takes the mean.
    Poisson,
    /// Takes the chance of going on.
    Geometric,
    /// Takes the number of trials and the chance of each.
    Binomial,
    /// Takes the shape; the scale is one.
    Gamma,
    /// Takes this many weights, and gives an index.
    Categorical(usize),
}

impl Family {
    /// The number of arguments.
    pub fn arguments(self) -> usize {
        match self {
            Self::Poisson | Self::Geometric | Self::Gamma => 1,
            Self::Binomial => 2,
            Self::Categorical(count) => count,
        }
    }

    /// The member with these arguments, which may not be valid.
    pub fn member(self, arguments: &[f64]) -> Distribution {
        let first = arguments[0];
        match self {
            Self::Poisson => Distribution::Poisson { mean: first },
            Self::Geometric => Distribution::Geometric { p: first },
            Self::Binomial => {
                let trials = if (first - first.round()).abs() < 1e-9 { first.round() } else { first };
                Distribution::Binomial { trials, p: arguments[1] }
            }
            Self::Gamma => Distribution::Gamma { shape: first, scale: 1.0 },
            Self::Categorical(_) => Distribution::Categorical { weights: arguments.into() },
        }
    }
}

/// One scalar draw per step.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// Always from the same distribution.
    Fixed(Distribution),
    /// From a distribution that [`Problem::law_arguments`](crate::Problem::law_arguments) picks.
    Varying(Family),
}

impl Source {
    /// The number of rows that it takes from the law arguments.
    pub fn arguments(&self) -> usize {
        match self {
            Self::Fixed(_) => 0,
            Self::Varying(family) => family.arguments(),
        }
    }

    /// Whether its outcomes are whole numbers.
    pub fn is_discrete(&self) -> bool {
        match self {
            Self::Fixed(distribution) => distribution.is_discrete(),
            Self::Varying(family) => *family != Family::Gamma,
        }
    }
}

/// The distribution of one source in each lane of a block. Lanes mostly share a few.
#[derive(Clone, Debug)]
pub struct Laws {
    /// `None` stands for arguments that are not valid.
    distinct: Vec<Option<Distribution>>,
    /// Empty if all lanes share one.
    of_lane: Vec<usize>,
}

impl Laws {
    /// The laws of each of `sources`, given their arguments.
    pub fn resolve(sources: &[Source], arguments: &Block) -> Vec<Self> {
        let mut row = 0;
        let resolve = |source: &Source| match source {
            Source::Fixed(distribution) => Self { distinct: vec![Some(distribution.clone())], of_lane: Vec::new() },
            Source::Varying(family) => {
                row += family.arguments();
                Self::of_family(*family, &arguments.part(row - family.arguments()..row))
            }
        };
        sources.iter().map(resolve).collect()
    }

    fn of_family(family: Family, arguments: &Block) -> Self {
        let mut laws = Self { distinct: Vec::new(), of_lane: Vec::with_capacity(arguments.lanes()) };
        let (mut seen, mut key) = (HashMap::<Vec<u64>, usize>::new(), Vec::new());
        for lane in 0..arguments.lanes() {
            key.clear();
            key.extend((0..arguments.rows()).map(|row| arguments.row(row)[lane].to_bits()));
            let index = seen.get(&key).copied().unwrap_or_else(|| {
                laws.distinct.push(Some(family.member(&arguments.lane(lane))).filter(|member| member.check().is_ok()));
                seen.insert(key.clone(), seen.len());
                seen.len() - 1
            });
            laws.of_lane.push(index);
        }
        if laws.distinct.len() == 1 {
            laws.of_lane.clear();
        }
        laws
    }

    /// The different distributions; `None` where the arguments are not valid.
    pub fn distinct(&self) -> &[Option<Distribution>] {
        &self.distinct
    }

    /// Which of [`Laws::distinct`] a lane has.
    #[inline]
    pub fn index(&self, lane: usize) -> usize {
        self.of_lane.get(lane).copied().unwrap_or(0)
    }

    /// A lane's distribution.
    pub fn of(&self, lane: usize) -> Option<&Distribution> {
        self.distinct[self.index(lane)].as_ref()
    }

    /// A draw from each of `laws` in each lane; not a number where a law is not valid.
    pub fn draw(laws: &[Self], lanes: usize, rng: &mut impl Rng) -> Block {
        let mut draws = Block::scratch(laws.len(), lanes);
        for (row, laws) in laws.iter().enumerate() {
            let run = if laws.of_lane.is_empty() { lanes.max(1) } else { 1 };
            for (lane, out) in draws.row_mut(row).chunks_mut(run).enumerate() {
                match laws.of(lane) {
                    Some(distribution) => distribution.fill(rng, out),
                    None => out.fill(f64::NAN),
                }
            }
        }
        draws
    }
}
