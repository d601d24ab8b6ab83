"""The laws of a model's noises."""

from ._expression import Expr, Operand, call

__all__ = [
    "bernoulli", "binomial", "brownian", "discrete", "empirical", "exponential", "gamma", "geometric", "lognormal",
    "normal", "poisson", "uniform",
]  # fmt: skip

brownian = Expr("brownian")


def normal(mean: Operand, sd: Operand) -> Expr:
    """The normal law."""
    return call("normal", mean, sd)


def lognormal(mu: Operand, sd: Operand) -> Expr:
    """The exponential of `normal(mu, sd)`."""
    return call("lognormal", mu, sd)


def uniform(lo: Operand, hi: Operand) -> Expr:
    """The uniform law."""
    return call("uniform", lo, hi)


def exponential(rate: Operand) -> Expr:
    """The exponential law, with mean `1/rate`."""
    return call("exponential", rate)


def gamma(shape: Operand, scale: Operand) -> Expr:
    """The gamma law, with mean `shape*scale`."""
    return call("gamma", shape, scale)


def bernoulli(p: Operand) -> Expr:
    """1 with chance `p`, else 0."""
    return call("bernoulli", p)


def binomial(k: Operand, p: Operand) -> Expr:
    """The successes in `k` trials."""
    return call("binomial", k, p)


def poisson(mean: Operand) -> Expr:
    """The Poisson law."""
    return call("poisson", mean)


def geometric(p: Operand) -> Expr:
    """0, 1, 2, ..., where k has chance `(1 - p)*p**k`."""
    return call("geometric", p)


def discrete(values: Operand, weights: Operand) -> Expr:
    """One of `values`, with chances in proportion to `weights`."""
    return call("discrete", values, weights)


def empirical(samples: Operand) -> Expr:
    """A row of a matrix or an entry of a vector, all with the same chance."""
    return call("empirical", samples)
