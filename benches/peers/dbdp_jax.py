"""DBDP1 in JAX on the cosine example (thesis, section 7.5.1.2, with the driver corrected)."""

import argparse
import json
import math
import time

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

Network = list[tuple[Array, Array]]
DRIFT, POOL, FIRST_RATE, X_SCALE, Z_SCALE, TREND = 0.2, 1 << 15, 0.02, 0.4, 0.7, 0.8
EFFORT = {10: (25, 2000), 50: (40, 2000)}  # by dimension: the iterations that reach about 0.3%


def forward(network: Network, w: Array) -> Array:
    """Y in row 0 and Z below it, given the Brownian motion. Samples are columns, which suits a CPU."""
    x = X_SCALE * w
    for weight, bias in network[:-1]:
        x = jnp.tanh(weight @ x + bias)
    return network[-1][0] @ x + network[-1][1]


def driver(remaining: Array, total: Array, y: Array, z: Array) -> Array:
    growth, sin, cos = jnp.exp(remaining / 2), jnp.sin(total), jnp.cos(total)
    return (cos + DRIFT * sin) * growth - (sin * cos * growth**2) ** 2 / 2 + (y * z.sum(0)) ** 2 / (2 * len(z))


def solve(key: Array, o: argparse.Namespace) -> Array:
    dt, root, adam = o.horizon / o.steps, math.sqrt(o.dim), optax.scale_by_adam(b2=0.99)
    keys, sizes = jax.random.split(key, 4 + o.steps), [o.dim, o.width, o.width, 1 + o.dim]
    pool = jax.random.normal(keys[-1], (o.dim, POOL))  # batches are slices of it: cheaper than fresh draws
    pool -= pool.mean(1, keepdims=True)
    pool = jnp.linalg.inv(jnp.linalg.cholesky(pool @ pool.T / POOL)) @ pool
    pool = jnp.concatenate([pool, pool[:, : o.batch]], 1)

    def loss(network: Network, later: Network | None, t: Array, offsets: Array) -> Array:
        w, dw = (jnp.sqrt(s) * lax.dynamic_slice_in_dim(pool, offsets[i], o.batch, 1) for i, s in enumerate((t, dt)))
        total, out = o.dim + DRIFT * t + w.sum(0) / root, forward(network, w)
        if later is None:
            target = jnp.cos(total + DRIFT * dt + dw.sum(0) / root)
        else:
            target = forward([*later[:-1], (later[-1][0][:1], later[-1][1][:1])], w + dw)[0]
        y, z = out[0], out[1:] * (Z_SCALE / root)
        return jnp.mean((y - driver(o.horizon - t, total, y, z) * dt + (z * dw).sum(0) - target) ** 2)

    def fit(network: Network, moments: optax.OptState, later: Network | None, n: Array, rates: Array) -> tuple:
        """Adam on one time step. The result averages the iterates, which removes most of their noise."""
        def iterate(carry: tuple, inputs: tuple[Array, Array, Array]) -> tuple[tuple, None]:
            (network, moments, mean), (rate, weight, offsets) = carry, inputs
            direction, moments = adam.update(jax.grad(loss)(network, later, n * dt, offsets), moments)
            network = jax.tree.map(lambda p, u: p - rate * u, network, direction)
            return (network, moments, jax.tree.map(lambda m, p: m + weight * (p - m), mean, network)), None

        weights = 1 / jnp.maximum(jnp.arange(len(rates)) - (0.98 if later is None else 0.1) * len(rates), 1)
        offsets = jax.random.randint(keys[n], (len(rates), 2), 0, POOL)
        return lax.scan(iterate, (network, moments, network), (rates, weights, offsets))[0][1:]

    def step_back(carry: tuple, n: Array) -> tuple[tuple, None]:
        """Starts from the later network, moved along the recent trend of the weights."""
        moments, later, trend = carry
        guess = jax.tree.map(lambda p, v: p + TREND * v, later, trend)
        moments, network = fit(guess, moments, later, n, jnp.full(o.iterations, o.rate))
        return (moments, network, jax.tree.map(lambda v, p, q: 0.9 * v + 0.1 * (p - q), trend, network, later)), None

    draw = jax.nn.initializers.glorot_uniform()
    layers = zip(keys[o.steps :], sizes, sizes[1:], strict=False)
    network = [(draw(k, (n, m)), jnp.zeros((n, 1))) for k, m, n in layers]
    last = fit(network, adam.init(network), None, o.steps - 1, jnp.linspace(FIRST_RATE, 0, o.first_iterations))
    carry, _ = lax.scan(step_back, (*last, jax.tree.map(jnp.zeros_like, network)), jnp.arange(o.steps - 1)[::-1])
    return forward(carry[1], jnp.zeros((o.dim, 1)))[0, 0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"dim": 5, "horizon": 1.0, "steps": 120, "width": 16, "batch": 256, "rate": 0.001,
                          "seed": 0}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default, help="default: %(default)s")
    parser.add_argument("--iterations", type=int, help="per time step; the default depends on --dim")
    parser.add_argument("--first-iterations", type=int, help="for the first fit; the default depends on --dim")
    options, start = parser.parse_args(), time.perf_counter()
    each, first = EFFORT.get(options.dim, (150, 4000))
    options.iterations, options.first_iterations = options.iterations or each, options.first_iterations or first
    seed = jax.random.key(options.seed)
    program = jax.jit(lambda key: solve(key, options)).lower(seed).compile()
    compiled = time.perf_counter()
    value = float(program(seed))
    print(json.dumps({"peer": "jax", "case": "cosine", "value": value, "stderr": None,
                      "seconds": time.perf_counter() - compiled, "seconds_compile": compiled - start,
                      "settings": vars(options)}))
