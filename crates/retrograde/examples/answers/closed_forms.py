"""Answers from formulas, with at most a scalar recursion or root to find."""

from types import SimpleNamespace

import numpy as np
from common import Array, report
from scipy import optimize, stats


def retirement(p: SimpleNamespace) -> float:
    """The value is a multiple of the utility of wealth, and the same share of savings is in shares every year."""
    shocks, weights = np.polynomial.hermite_e.hermegauss(60)
    excess, power = np.exp(p.mean_log_return + p.volatility * shocks) - p.bond_return, 1 - p.risk_aversion
    best = optimize.minimize_scalar(
        lambda share: np.average((p.bond_return + share * excess) ** power, weights=weights), bounds=(0, 1)
    )
    multiple = 1.0
    for _ in range(p.steps):
        multiple = (1 + (p.discount * multiple * best.fun) ** (1 / p.risk_aversion)) ** p.risk_aversion
    return multiple * p.savings**power / power


def growth(p: SimpleNamespace) -> float:
    """The value is affine in the logarithm of output and in productivity, so the shocks leave its mean alone."""
    constant, slope = 0.0, 1.0
    for _ in range(p.steps):
        later = p.discount * slope * p.capital_share
        constant, slope = p.discount * constant + later * np.log(later) - (1 + later) * np.log(1 + later), 1 + later
    return constant + slope * p.capital_share * np.log(p.initial_capital)


def quarry(p: SimpleNamespace) -> float:
    """Hotelling's rule: discounted marginal profit is the same in every year when output is inside its range."""
    discounts, margin = p.discount ** np.arange(p.steps), p.top_price - p.unit_cost

    def plan(rent: float) -> Array:
        return np.clip((margin - rent / discounts) / (2 * p.price_slope), 0, p.most_output)

    output = plan(optimize.brentq(lambda rent: plan(rent).sum() - p.deposit, 0, margin))
    return discounts @ ((margin - p.price_slope * output) * output)


def house_sale(p: SimpleNamespace) -> float:
    """Waiting is worth the same whatever the offer, and the mean of the better of the two is Black's formula."""
    mean = p.typical_offer * np.exp(p.spread**2 / 2)
    waiting = p.discount * mean - p.upkeep
    for _ in range(p.steps - 1):
        z = np.log(waiting / p.typical_offer) / p.spread
        waiting = p.discount * (waiting * stats.norm.cdf(z) + mean * stats.norm.sf(z - p.spread)) - p.upkeep
    return max(p.first_offer, waiting)


if __name__ == "__main__":
    report(retirement, growth, quarry, house_sale)
