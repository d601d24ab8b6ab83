//! Rust's operators and conversions on expressions.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::{Binary, Expr, Unary};

impl From<f64> for Expr {
    fn from(value: f64) -> Expr {
        Expr::scalar(value)
    }
}

impl From<Vec<f64>> for Expr {
    fn from(entries: Vec<f64>) -> Expr {
        Expr::vector(entries)
    }
}

impl From<&Expr> for Expr {
    fn from(expr: &Expr) -> Expr {
        expr.clone()
    }
}

impl Neg for Expr {
    type Output = Expr;

    fn neg(self) -> Expr {
        self.unary(Unary::Neg)
    }
}

impl Neg for &Expr {
    type Output = Expr;

    fn neg(self) -> Expr {
        self.unary(Unary::Neg)
    }
}

macro_rules! operator {
    ($name:ident, $method:ident) => {
        operator!($name, $method: (Expr, Expr), (Expr, &Expr), (&Expr, Expr), (&Expr, &Expr));
        operator!($name, $method: (Expr, f64), (&Expr, f64), (f64, Expr), (f64, &Expr));
    };
    ($name:ident, $method:ident: $(($left:ty, $right:ty)),*) => {$(
        impl $name<$right> for $left {
            type Output = Expr;

            fn $method(self, other: $right) -> Expr {
                Expr::from(self).binary(Binary::$name, other)
            }
        }
    )*};
}

operator!(Add, add);
operator!(Sub, sub);
operator!(Mul, mul);
operator!(Div, div);

impl std::iter::Sum for Expr {
    fn sum<I: Iterator<Item = Expr>>(terms: I) -> Expr {
        terms.fold(Expr::scalar(0.0), Add::add)
    }
}
