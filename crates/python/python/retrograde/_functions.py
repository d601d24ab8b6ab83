"""The built-in names and the functions of a model's expressions."""

from ._expression import Expr, Operand, call

__all__ = [
    "E", "arange", "broadcast", "ceil", "clamp", "concat", "cos", "cumsum", "dot", "dt", "exp", "floor", "horizon",
    "interp", "interp2", "locate", "log", "lookup", "max", "mean", "min", "n", "normcdf", "outer", "prod", "sin",
    "sqrt", "steps", "strong_mul", "sum", "t", "tanh", "where", "y", "z",
]  # fmt: skip

n = Expr("n")
t = Expr("t")
dt = Expr("dt")
steps = Expr("steps")
horizon = Expr("horizon")
y = Expr("y")
z = Expr("z")


def exp(x: Operand) -> Expr:
    """The exponential of each entry."""
    return call("exp", x)


def log(x: Operand) -> Expr:
    """The natural logarithm of each entry."""
    return call("log", x)


def sqrt(x: Operand) -> Expr:
    """The square root of each entry."""
    return call("sqrt", x)


def sin(x: Operand) -> Expr:
    """The sine of each entry."""
    return call("sin", x)


def cos(x: Operand) -> Expr:
    """The cosine of each entry."""
    return call("cos", x)


def tanh(x: Operand) -> Expr:
    """The hyperbolic tangent of each entry."""
    return call("tanh", x)


def floor(x: Operand) -> Expr:
    """Each entry, rounded down."""
    return call("floor", x)


def ceil(x: Operand) -> Expr:
    """Each entry, rounded up."""
    return call("ceil", x)


def normcdf(x: Operand) -> Expr:
    """The standard normal distribution function."""
    return call("normcdf", x)


def min(*values: Operand) -> Expr:
    """The least of several values, entry by entry, or the least entry of one vector."""
    return call("min", *values)


def max(*values: Operand) -> Expr:
    """The greatest of several values, entry by entry, or the greatest entry of one vector."""
    return call("max", *values)


def clamp(x: Operand, lo: Operand, hi: Operand) -> Expr:
    """`x`, held between `lo` and `hi`."""
    return call("clamp", x, lo, hi)


def where(condition: Operand, a: Operand, b: Operand) -> Expr:
    """`a` where the condition holds, else `b`. The branch not taken may be undefined."""
    return call("if", condition, a, b)


def strong_mul(a: Operand, b: Operand) -> Expr:
    """A product that is 0 if either factor is, even if the other is undefined."""
    return call("strong_mul", a, b)


def concat(*parts: Operand) -> Expr:
    """Scalars and vectors joined into one vector."""
    return call("concat", *parts)


def arange(k: Operand) -> Expr:
    """The vector 0, ..., k - 1."""
    return call("arange", k)


def broadcast(x: Operand, *shape: Operand) -> Expr:
    """A vector or matrix filled with `x`."""
    return call("broadcast", x, *shape)


def sum(v: Operand) -> Expr:
    """The sum of the entries."""
    return call("sum", v)


def prod(v: Operand) -> Expr:
    """The product of the entries."""
    return call("prod", v)


def mean(v: Operand) -> Expr:
    """The mean of the entries."""
    return call("mean", v)


def cumsum(v: Operand) -> Expr:
    """The running sums."""
    return call("cumsum", v)


def dot(u: Operand, v: Operand) -> Expr:
    """The inner product."""
    return call("dot", u, v)


def outer(u: Operand, v: Operand) -> Expr:
    """The outer product."""
    return call("outer", u, v)


def interp(x: Operand, xs: Operand, ys: Operand) -> Expr:
    """Linear interpolation, flat beyond the ends."""
    return call("interp", x, xs, ys)


def interp2(x: Operand, y: Operand, xs: Operand, ys: Operand, table: Operand) -> Expr:
    """Bilinear interpolation, flat beyond the ends."""
    return call("interp2", x, y, xs, ys, table)


def lookup(x: Operand, xs: Operand, ys: Operand) -> Expr:
    """The entry of `ys` at the last of `xs` that is not above `x`."""
    return call("lookup", x, xs, ys)


def locate(x: Operand, xs: Operand) -> Expr:
    """The index of the last of `xs` that is not above `x`."""
    return call("locate", x, xs)


def E(x: Operand) -> Expr:
    """In a mean-field model, the mean over the crowd."""
    return call("E", x)
