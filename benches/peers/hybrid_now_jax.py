"""Hybrid-Now in JAX on hjb-100 (thesis, Algorithm 6.3 and section 6.3.1), then a simulation of its policy."""

import argparse
import json
import math
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

Network = dict[str, Array]
POOL, CONTROL_SCALE, VALUE_SCALE, RADIUS_SCALE = 1 << 13, 0.01, 0.1, 7.0


def hidden(network: Network, x: Array, t: Array) -> tuple[Array, Array]:
    """The scaled state, and two layers that read it and the terminal cost. Samples are columns, which suits a CPU."""
    scaled, radius = x / jnp.sqrt(2 * t + 0.1), RADIUS_SCALE * (terminal(x) - jnp.log(0.5 + len(x) * t))
    first = jnp.tanh(network["first"] @ scaled + network["radius"] * radius + network["first_bias"])
    return scaled, jnp.tanh(network["second"] @ first + network["second_bias"])


def control(network: Network, x: Array, t: Array) -> Array:
    scaled, features = hidden(network, x, t)
    return CONTROL_SCALE * (network["last"] @ features + network["shortcut"] @ scaled + network["last_bias"])


def value(network: Network, x: Array, t: Array) -> Array:
    """A correction to the terminal cost, so that a network of zeros is exact at the end."""
    correction = VALUE_SCALE * (network["last"] @ hidden(network, x, t)[1] + network["last_bias"])[0]
    return network["level"] + network["slope"] * (terminal(x) - jnp.log(0.5 + len(x) * t)) + correction


def terminal(x: Array) -> Array:
    return jnp.log((1 + (x * x).sum(0)) / 2)


def fresh(key: Array, dim: int, width: int, outputs: int) -> Network:
    draw, keys = jax.nn.initializers.glorot_uniform(), jax.random.split(key, 3)
    layers = {"first": 0.1 * draw(keys[0], (width, dim)), "radius": draw(keys[1], (width, 1)),
              "second": draw(keys[2], (width, width)), "last": jnp.zeros((outputs, width))}
    sizes = {"first_bias": width, "second_bias": width, "last_bias": outputs}
    return layers | {name: jnp.zeros((size, 1)) for name, size in sizes.items()}


def solve(key: Array, o: argparse.Namespace) -> tuple[Array, Array]:
    dt, adam, keys = 1 / o.steps, optax.scale_by_adam(b2=0.99), jax.random.split(key, 5)
    pool = jax.random.normal(keys[0], (POOL + o.batch, o.dim)).T  # batches are slices of it: cheaper than fresh draws

    def backup(policy: Network, later: Network, t: Array, offsets: Array) -> tuple[Array, Array]:
        """States, and their cost plus the next value, averaged over an antithetic pair."""
        x, noise = (jnp.sqrt(2 * s) * lax.dynamic_slice_in_dim(pool, offsets[i], o.batch, 1)
                    for i, s in enumerate((t, dt)))
        push = control(policy, x, t)
        ahead = sum(value(later, x + 2 * push * dt + shock, t + dt) for shock in (noise, -noise))
        return x, (push * push).sum(0) * dt + ahead / 2

    def fit(loss: Callable, state: tuple, key: Array, count: int, rate: float) -> tuple:
        def iterate(carry: tuple, inputs: tuple[Array, Array]) -> tuple[tuple, None]:
            direction, moments = adam.update(jax.grad(loss)(carry[0], inputs[1]), carry[1])
            return (jax.tree.map(lambda p, u: p - inputs[0] * u, carry[0], direction), moments), None

        rates = jnp.linspace(rate, rate / 5, count)
        return lax.scan(iterate, state, (rates, jax.random.randint(key, (count, 2), 0, POOL)))[0]

    def step_back(carry: tuple, n: Array, count: int = o.iterations, rate: float = o.rate) -> tuple[tuple, Network]:
        (actor, critic), t, own = carry, n * dt, jax.random.split(jax.random.fold_in(keys[1], n))
        later = critic[0]
        actor = fit(lambda policy, offsets: backup(policy, later, t, offsets)[1].mean(), actor, own[0], count, rate)

        def error(network: Network, offsets: Array) -> Array:
            x, target = backup(actor[0], later, t, offsets)
            return jnp.var(value(network, x, t) - target)  # the level does not matter to a policy

        return (actor, fit(error, critic, own[1], o.iterations, o.value_rate)), actor[0]

    policy = fresh(keys[2], o.dim, o.width, o.dim) | {"shortcut": jnp.zeros((o.dim, o.dim))}
    end = fresh(keys[3], o.dim, o.width, 1) | {"level": jnp.log(0.5 + o.dim), "slope": jnp.ones(())}
    start = ((policy, adam.init(policy)), (end, adam.init(end)))
    carry, last = step_back(start, jnp.array(o.steps - 1), o.first_iterations, 4 * o.rate)
    earlier = lax.scan(step_back, carry, jnp.arange(o.steps - 1), reverse=True)[1]
    policies = jax.tree.map(lambda many, one: jnp.concatenate([many, one[None]]), earlier, last)

    def advance(carry: tuple, inputs: tuple[Network, Array]) -> tuple[tuple, None]:
        """The idle path meets the same noise, and its mean cost is known, so it serves as a control variate."""
        (x, idle, cost), (policy, n) = carry, inputs
        push = control(policy, x, n * dt)
        noise = math.sqrt(2 * dt) * jax.random.normal(jax.random.fold_in(keys[4], n), x.shape)
        return (x + 2 * push * dt + noise, idle + noise, cost + (push * push).sum(0) * dt), None

    origin = jnp.zeros((o.dim, o.paths))
    (x, idle, cost), _ = lax.scan(advance, (origin, origin, jnp.zeros(o.paths)), (policies, jnp.arange(o.steps)))
    costs = cost + terminal(x) - ((idle * idle).mean(0) / 2 - 1)
    return costs.mean(), costs.std() / math.sqrt(o.paths)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"dim": 100, "steps": 20, "width": 16, "batch": 64, "iterations": 40, "first-iterations": 300,
                          "rate": 0.003, "value-rate": 0.004, "paths": 4096, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default, help="default: %(default)s")
    options, started = parser.parse_args(), time.perf_counter()
    seed = jax.random.key(options.seed)
    program = jax.jit(lambda key: solve(key, options)).lower(seed).compile()
    compiled = time.perf_counter()
    mean, stderr = map(float, program(seed))
    print(json.dumps({"peer": "jax", "case": "hjb-100", "value": mean, "stderr": stderr,
                      "seconds": time.perf_counter() - compiled, "seconds_compile": compiled - started,
                      "settings": vars(options)}))
