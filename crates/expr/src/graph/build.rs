//! Constructors and functions of the language.

use crate::{Binary, Expr, Op, Reduction, Shape, Unary};

macro_rules! unary_methods {
    ($($(#[$doc:meta])* $name:ident => $function:ident,)*) => {$(
        $(#[$doc])*
        pub fn $name(&self) -> Expr {
            self.unary(Unary::$function)
        }
    )*};
}

macro_rules! binary_methods {
    ($($(#[$doc:meta])* $name:ident => $function:ident,)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, other: impl Into<Expr>) -> Expr {
            self.binary(Binary::$function, other)
        }
    )*};
}

/// Leaves and containers.
impl Expr {
    /// A constant of any shape, from row-major entries.
    pub fn constant(shape: Shape, entries: Vec<f64>) -> Expr {
        if entries.len() != shape.len() {
            return Expr::invalid(format!("{} entries do not make {shape}", entries.len()));
        }
        let entries = entries.into_iter().map(|entry| if entry.is_nan() { f64::NAN } else { entry }).collect();
        Expr::intern(Op::Constant(entries), shape, Vec::new())
    }

    /// A constant number.
    pub fn scalar(value: f64) -> Expr {
        Expr::constant(Shape::Scalar, vec![value])
    }

    /// A constant vector.
    pub fn vector(entries: Vec<f64>) -> Expr {
        Expr::constant(Shape::Vector(entries.len()), entries)
    }

    /// A constant matrix, from row-major entries.
    pub fn matrix(rows: usize, columns: usize, entries: Vec<f64>) -> Expr {
        Expr::constant(Shape::Matrix(rows, columns), entries)
    }

    /// The constant vector 0, 1, ..., `len` - 1.
    pub fn arange(len: usize) -> Expr {
        Expr::vector((0..len).map(|k| k as f64).collect())
    }

    /// An input. Variables of the same name and shape are the same.
    pub fn variable(name: &str, shape: Shape) -> Expr {
        Expr::intern(Op::Variable(name.into()), shape, Vec::new())
    }

    /// Scalars and vectors joined into a vector.
    pub fn concat(parts: &[Expr]) -> Expr {
        Expr::apply(Op::Concat, parts.to_vec())
    }

    /// Vectors stacked into a matrix.
    pub fn rows(rows: &[Expr]) -> Expr {
        Expr::apply(Op::Rows, rows.to_vec())
    }

    /// A scalar repeated to fill `shape`. An expression that has the shape already is unchanged.
    pub fn broadcast(&self, shape: Shape) -> Expr {
        Expr::apply(Op::Broadcast(shape), vec![self.clone()])
    }
}

/// Elementwise functions. A condition is 1 or 0, and any number but 0 counts as true.
impl Expr {
    /// Applies a function of one operand.
    pub fn unary(&self, function: Unary) -> Expr {
        Expr::apply(Op::Unary(function), vec![self.clone()])
    }

    /// Applies a function of two operands.
    pub fn binary(&self, function: Binary, other: impl Into<Expr>) -> Expr {
        Expr::apply(Op::Binary(function), vec![self.clone(), other.into()])
    }

    unary_methods! {
        /// The exponential.
        exp => Exp,
        /// The natural logarithm.
        log => Log,
        /// The square root.
        sqrt => Sqrt,
        /// The absolute value.
        abs => Abs,
        /// The sine.
        sin => Sin,
        /// The cosine.
        cos => Cos,
        /// The hyperbolic tangent.
        tanh => Tanh,
        /// The greatest whole number not above.
        floor => Floor,
        /// The least whole number not below.
        ceil => Ceil,
        /// The standard normal distribution function.
        normcdf => NormCdf,
        /// The opposite condition.
        not => Not,
    }

    binary_methods! {
        /// `self ^ other`.
        pow => Pow,
        /// The lesser of the two.
        min => Min,
        /// The greater of the two.
        max => Max,
        /// The remainder of floored division, which has the sign of `other`.
        modulo => Mod,
        /// A product that is 0 if either factor is, even when the other is NaN or infinite.
        strong_mul => StrongMul,
        /// `self < other`.
        less => Less,
        /// `self <= other`.
        less_equal => LessEqual,
        /// `self == other`.
        equal => Equal,
        /// `self != other`.
        not_equal => NotEqual,
        /// Both conditions. False if either is, even when the other is NaN.
        and => And,
        /// Either condition. True if either is, even when the other is NaN.
        or => Or,
    }

    /// `self > other`.
    pub fn greater(&self, other: impl Into<Expr>) -> Expr {
        other.into().less(self)
    }

    /// `self >= other`.
    pub fn greater_equal(&self, other: impl Into<Expr>) -> Expr {
        other.into().less_equal(self)
    }

    /// The nearest value in `lo..=hi`.
    pub fn clamp(&self, lo: impl Into<Expr>, hi: impl Into<Expr>) -> Expr {
        self.max(lo).min(hi)
    }

    /// `if(self, then, otherwise)`. The branch not taken never matters, in values or in derivatives.
    pub fn select(&self, then: impl Into<Expr>, otherwise: impl Into<Expr>) -> Expr {
        Expr::apply(Op::Select, vec![self.clone(), then.into(), otherwise.into()])
    }

    /// This as a condition that is exactly 1 or 0.
    pub(crate) fn truth(&self) -> Expr {
        if self.op().is_condition() { self.clone() } else { self.not_equal(0.0) }
    }
}

/// Reductions and products.
impl Expr {
    fn reduce(&self, reduction: Reduction) -> Expr {
        Expr::apply(Op::Reduce(reduction), vec![self.clone()])
    }

    /// The sum of all entries.
    pub fn sum(&self) -> Expr {
        self.reduce(Reduction::Sum)
    }

    /// The product of all entries.
    pub fn prod(&self) -> Expr {
        self.reduce(Reduction::Prod)
    }

    /// The mean of all entries.
    pub fn mean(&self) -> Expr {
        self.sum() / self.shape().len() as f64
    }

    /// The least entry.
    pub fn min_entry(&self) -> Expr {
        self.reduce(Reduction::Min)
    }

    /// The greatest entry.
    pub fn max_entry(&self) -> Expr {
        self.reduce(Reduction::Max)
    }

    /// The running sums of a vector.
    pub fn cumsum(&self) -> Expr {
        Expr::apply(Op::Cumsum, vec![self.clone()])
    }

    /// The inner product of two values of one shape.
    pub fn dot(&self, other: impl Into<Expr>) -> Expr {
        let other = other.into();
        let (left, right) = (self.shape(), other.shape());
        if left != right && self.check().and(other.check()).is_ok() {
            return Expr::invalid(format!("`dot` needs two vectors of one size, not {left} and {right}"));
        }
        (self * other).sum()
    }

    /// This matrix times a vector.
    pub fn matvec(&self, vector: impl Into<Expr>) -> Expr {
        Expr::apply(Op::MatVec, vec![self.clone(), vector.into()])
    }

    /// This vector, as a row, times a matrix.
    pub fn vecmat(&self, matrix: impl Into<Expr>) -> Expr {
        Expr::apply(Op::VecMat, vec![self.clone(), matrix.into()])
    }

    /// The matrix of `self[i] * other[j]`.
    pub fn outer(&self, other: impl Into<Expr>) -> Expr {
        Expr::apply(Op::Outer, vec![self.clone(), other.into()])
    }
}
