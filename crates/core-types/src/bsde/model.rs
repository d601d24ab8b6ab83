//! A BSDE stated in expressions.

use retrograde_expr::{Expr, Shape};

use crate::{BsdeProblem, Fault, Model};

/// The equation `Y(t) = g(X(T)) + ∫ f(s, X, Y, Z) ds - ∫ Z dW`, which asks for `Y(0)` in continuous time.
///
/// Solvers take other step counts than the model's, so its expressions say [`Bsde::time`] and [`Bsde::dt`] where a
/// [`Model`] has numbers.
///
/// ```
/// use retrograde_core_types::{Block, Bsde, Law, Model, Noise, Objective, State};
/// use retrograde_expr::{Expr, Shape};
///
/// let [x, dw] = ["x", "dW"].map(|name| Expr::variable(name, Shape::Scalar));
/// let forward = Model {
///     horizon: 2.0,
///     noises: vec![Noise::new(&dw, Law::Brownian)],
///     states: vec![State::new(&x, 1.0, &x + 3.0 * Bsde::dt(2.0) + &dw)],
///     terminal: x.cos(),
///     ..Model::new(Objective::Maximize, 20)
/// };
/// let problem = Bsde { forward, driver: -0.05 * Bsde::y(), obstacle: None }.compile()?;
///
/// let (time, dt, increment) = (0.0, 0.5, Block::filled(1, 1, 0.25));
/// assert_eq!(problem.next(time, dt, &problem.initial(1), &increment).lane(0), [2.75]);
/// # Ok::<(), retrograde_core_types::Fault>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Bsde {
    /// The states, their Brownian noises, the discount and the terminal value `g`. Its objective has no meaning.
    pub forward: Model,
    /// The rate `f`, which may use time, the states, [`Bsde::y`] and [`Bsde::z`].
    pub driver: Expr,
    /// What `Y` stays at or above.
    pub obstacle: Option<Expr>,
}

impl Bsde {
    /// The variable `t`.
    pub fn time() -> Expr {
        Expr::variable("t", Shape::Scalar)
    }

    /// The variable `steps`: the count that a solver is using.
    pub fn steps() -> Expr {
        Expr::variable("steps", Shape::Scalar)
    }

    /// The length of the step that a solver is taking.
    pub fn dt(horizon: f64) -> Expr {
        horizon / Self::steps()
    }

    /// The variable `y`.
    pub fn y() -> Expr {
        Expr::variable("y", Shape::Scalar)
    }

    /// The variable `z`, given the shapes of the noises. It has the shape of a lone noise, and otherwise an entry for
    /// each component of each noise in turn.
    pub fn z(noises: &[Shape]) -> Expr {
        match noises {
            [shape] => Expr::variable("z", *shape),
            _ => Expr::variable("z", Shape::Vector(noises.iter().map(|shape| shape.len()).sum())),
        }
    }

    /// Checks the model and makes it ready to solve.
    pub fn compile(&self) -> Result<BsdeProblem, Fault> {
        BsdeProblem::new(self)
    }
}

/// A BSDE as expressions of six variables, with parameters filled in. It holds for a step of any length.
#[derive(Clone, Debug)]
pub struct BsdeGraph {
    /// The variable for the time at the start of a step.
    pub time: Expr,
    /// The variable for the length of the step.
    pub dt: Expr,
    /// The variable for the vector of all states.
    pub state: Expr,
    /// The variable for the vector of all Brownian increments, as the model names them: they may be correlated.
    pub increment: Expr,
    /// The variable for `Y`.
    pub y: Expr,
    /// The variable for the vector `Z`.
    pub z: Expr,
    /// The vector of states one step on.
    pub next: Expr,
    /// The rate `f`, with the discount in it.
    pub driver: Expr,
    /// `Y` at the horizon, which is not below the obstacle. It uses the state alone.
    pub terminal: Expr,
    /// What `Y` stays at or above.
    pub obstacle: Option<Expr>,
    /// The lower triangular matrix that turns independent increments into the model's, unless they are independent.
    pub mixing: Option<Expr>,
}
