//! The laws of the model format.

use retrograde_expr::{Expr, Shape, nearest_name};

use crate::{Distribution, Family, Fault, readable};

/// The law of a noise. Arguments may use parameters, time, states and controls; for a vector noise they apply to each
/// component, and may be vectors themselves.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields are the usual arguments of each law")]
pub enum Law {
    Normal {
        mean: Expr,
        sd: Expr,
    },
    /// An increment with variance `dt`.
    Brownian,
    Uniform {
        lo: Expr,
        hi: Expr,
    },
    Exponential {
        rate: Expr,
    },
    /// The exponential of a normal with mean `mu` and standard deviation `sd`.
    LogNormal {
        mu: Expr,
        sd: Expr,
    },
    Bernoulli {
        p: Expr,
    },
    Poisson {
        mean: Expr,
    },
    /// `P(k) = (1 - p) p^k` for `k = 0, 1, ...`
    Geometric {
        p: Expr,
    },
    Binomial {
        trials: Expr,
        p: Expr,
    },
    Gamma {
        shape: Expr,
        scale: Expr,
    },
    /// One of `values`, with chances in proportion to `weights`.
    Discrete {
        values: Expr,
        weights: Expr,
    },
    /// One row of a matrix, or one entry of a vector, each as likely.
    Empirical {
        rows: Expr,
    },
}

/// The arguments of a law, borrowed in the way that the law is.
macro_rules! arguments {
    ($law:expr) => {
        match $law {
            Law::Brownian => vec![],
            Law::Exponential { rate: a }
            | Law::Bernoulli { p: a }
            | Law::Poisson { mean: a }
            | Law::Geometric { p: a }
            | Law::Empirical { rows: a } => vec![a],
            Law::Normal { mean: a, sd: b }
            | Law::Uniform { lo: a, hi: b }
            | Law::LogNormal { mu: a, sd: b }
            | Law::Binomial { trials: a, p: b }
            | Law::Gamma { shape: a, scale: b }
            | Law::Discrete { values: a, weights: b } => vec![a, b],
        }
    };
}

impl Law {
    /// How each law is written.
    pub const SIGNATURES: [&str; 12] = [
        "normal(mean, sd)",
        "brownian",
        "uniform(lo, hi)",
        "exponential(rate)",
        "lognormal(mu, sd)",
        "bernoulli(p)",
        "poisson(mean)",
        "geometric(p)",
        "binomial(k, p)",
        "gamma(shape, scale)",
        "discrete(values, weights)",
        "empirical(M)",
    ];

    /// The law that the format writes as `name(arguments)`.
    pub fn named(name: &str, arguments: &[Expr]) -> Result<Self, Fault> {
        let law = match (name, arguments.to_vec().as_slice()) {
            ("normal", [mean, sd]) => Self::Normal { mean: mean.into(), sd: sd.into() },
            ("brownian", []) => Self::Brownian,
            ("uniform", [lo, hi]) => Self::Uniform { lo: lo.into(), hi: hi.into() },
            ("exponential", [rate]) => Self::Exponential { rate: rate.into() },
            ("lognormal", [mu, sd]) => Self::LogNormal { mu: mu.into(), sd: sd.into() },
            ("bernoulli", [p]) => Self::Bernoulli { p: p.into() },
            ("poisson", [mean]) => Self::Poisson { mean: mean.into() },
            ("geometric", [p]) => Self::Geometric { p: p.into() },
            ("binomial", [trials, p]) => Self::Binomial { trials: trials.into(), p: p.into() },
            ("gamma", [shape, scale]) => Self::Gamma { shape: shape.into(), scale: scale.into() },
            ("discrete", [values, weights]) => Self::Discrete { values: values.into(), weights: weights.into() },
            ("empirical", [rows]) => Self::Empirical { rows: rows.into() },
            _ => return Err(Self::miswritten(name, arguments.len())),
        };
        law.shape().map(|_| law)
    }

    fn miswritten(name: &str, arguments: usize) -> Fault {
        let names = Self::SIGNATURES.map(|signature| signature.split('(').next().unwrap_or(signature));
        if let Some(index) = names.iter().position(|&known| known == name) {
            let given = if arguments == 1 { "1 argument".into() } else { format!("{arguments} arguments") };
            return Fault::new(format!("`{name}` does not take {given}"))
                .help(format!("write `{}`", Self::SIGNATURES[index]));
        }
        Fault::new(format!("unknown law `{name}`")).help(match nearest_name(name, names) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!("the laws are {}", names.join(", ")),
        })
    }

    /// The arguments, in the order they are written.
    pub fn arguments(&self) -> Vec<&Expr> {
        arguments!(self)
    }

    /// The arguments, to be changed in place.
    pub fn arguments_mut(&mut self) -> Vec<&mut Expr> {
        arguments!(self)
    }

    /// The same kind of law with as many other arguments.
    pub fn with_arguments(&self, arguments: &[Expr]) -> Self {
        let same_kind = |law: &Self| std::mem::discriminant(law) == std::mem::discriminant(self);
        let names = Self::SIGNATURES.iter().filter_map(|signature| signature.split('(').next());
        names.filter_map(|name| Self::named(name, arguments).ok()).find(same_kind).unwrap_or_else(|| self.clone())
    }

    /// The shape of one draw, if no size is asked for.
    pub fn shape(&self) -> Result<Shape, Fault> {
        let shapes: Vec<_> = self.arguments().into_iter().map(Expr::shape).collect();
        match (self, shapes.as_slice()) {
            (Self::Discrete { .. }, [Shape::Vector(values), Shape::Vector(weights)])
                if values == weights && *values > 0 =>
            {
                Ok(Shape::Scalar)
            }
            (Self::Discrete { .. }, _) => Err(Fault::new(format!(
                "`discrete` takes as many weights as values, in two vectors, but these are {} and {}",
                shapes[0], shapes[1]
            ))),
            (Self::Empirical { .. }, [Shape::Vector(1..)]) => Ok(Shape::Scalar),
            (Self::Empirical { .. }, [Shape::Matrix(1.., columns)]) => Ok(Shape::Vector(*columns)),
            (Self::Empirical { .. }, _) => Err(Fault::new("`empirical` takes a vector or a matrix of observations")),
            (_, [] | [Shape::Scalar] | [Shape::Scalar, Shape::Scalar]) => Ok(Shape::Scalar),
            (_, [vector @ Shape::Vector(_)] | [vector @ Shape::Vector(_), Shape::Scalar]) => Ok(*vector),
            (_, [first, vector @ Shape::Vector(_)]) if first == vector || *first == Shape::Scalar => Ok(*vector),
            _ => Err(Fault::new("a law's arguments are numbers, or vectors of one length")),
        }
    }

    /// Whether each draw is an entry of a table, so that the arguments do not go by component.
    pub fn is_tabular(&self) -> bool {
        matches!(self, Self::Discrete { .. } | Self::Empirical { .. })
    }

    /// The distribution of one component, given the value of each argument and the length of a step.
    /// For a tabular law it is that of the index into the table.
    pub fn distribution(&self, arguments: &[Vec<f64>], component: usize, dt: f64) -> Result<Distribution, Fault> {
        let at = |index: usize| arguments[index][component.min(arguments[index].len() - 1)];
        let distribution = match self {
            Self::Normal { .. } => Distribution::Normal { mean: at(0), sd: at(1) },
            Self::Brownian => Distribution::Normal { mean: 0.0, sd: dt.sqrt() },
            Self::Uniform { .. } => Distribution::Uniform { lo: at(0), hi: at(1) },
            Self::Exponential { .. } if at(0) > 0.0 => Distribution::Gamma { shape: 1.0, scale: 1.0 / at(0) },
            Self::Exponential { .. } => {
                return Err(Fault::new(format!(
                    "the rate of an exponential law must be above 0, not {}",
                    readable(at(0))
                )));
            }
            Self::LogNormal { .. } => Distribution::LogNormal { mu: at(0), sd: at(1) },
            Self::Bernoulli { .. } if !(0.0..=1.0).contains(&at(0)) => {
                return Err(Fault::new(format!(
                    "the p of a bernoulli law must be from 0 to 1, not {}",
                    readable(at(0))
                )));
            }
            Self::Bernoulli { .. } => Distribution::Binomial { trials: 1.0, p: at(0) },
            Self::Poisson { .. } => Family::Poisson.member(&[at(0)]),
            Self::Geometric { .. } => Family::Geometric.member(&[at(0)]),
            Self::Binomial { .. } => Family::Binomial.member(&[at(0), at(1)]),
            Self::Gamma { .. } => Distribution::Gamma { shape: at(0), scale: at(1) },
            Self::Discrete { .. } => Distribution::Categorical { weights: arguments[1].as_slice().into() },
            Self::Empirical { .. } => {
                Distribution::Categorical { weights: vec![1.0; arguments[0].len() / self.shape()?.len()].into() }
            }
        };
        distribution.check().map_err(|error| Fault::new(error.to_string()))?;
        Ok(distribution)
    }
}
