"""Answers to the models with whole-numbered states, by visiting every state."""

from types import SimpleNamespace

import numpy as np
from common import report
from scipy import stats


def spare_parts(p: SimpleNamespace) -> float:
    demand, size = np.arange(60), p.shelf + 1
    chance, value = stats.poisson.pmf(demand, p.weekly_demand), np.zeros((size, size))
    for _ in range(p.steps):
        later, value = value, np.full((size, size), np.inf)
        for stock in range(size):
            now = p.holding_cost * stock + p.lost_sale_cost * chance @ np.maximum(demand - stock, 0)
            for coming in range(size - stock):
                orders = np.arange(size - stock - coming)
                ahead = chance @ later[np.ix_(np.maximum(stock - demand, 0) + coming, orders)]
                value[stock, coming] = now + (p.delivery_cost * (orders > 0) + ahead).min()
    return value[p.initial["stock"], p.initial["in_transit"]]


def seat_pricing(p: SimpleNamespace) -> float:
    """Fares go in steps of 0.1, which loses under a millionth of the value."""
    lowest, highest = p.control["fare"]["range"]
    fares, buyers = np.arange(10 * lowest, 10 * highest + 1)[:, None] / 10, np.arange(60)[:, None]
    seats, value = np.arange(p.cabin + 1), np.zeros(p.cabin + 1)
    sold = np.minimum(buyers, seats)
    for n in reversed(range(p.steps)):
        chance = stats.poisson.pmf(buyers.T, p.shoppers * np.exp(-fares / (p.early_budget + p.budget_growth * n)))
        value = (fares * (chance @ sold) + chance @ value[seats - sold]).max(0)
    return value[p.cabin]


if __name__ == "__main__":
    report(spare_parts, seat_pricing)
