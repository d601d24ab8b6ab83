//! What a user may set. Nothing need be.

use retrograde_core_types::SolveError;

/// How grid points are placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GridKind {
    /// A product of axes, each dense where paths go.
    Product,
    /// The states of paths under randomised controls.
    Scattered,
}

/// How a value off the grid is read from the values on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Projection {
    /// Cubic along each axis, limited at kinks.
    Cubic,
    /// Linear along each axis.
    Linear,
    /// Linear along the states that controls move, and the nearest node along the others.
    SemiLinear,
    /// The value at the nearest point.
    Nearest,
    /// A mean over the nearest points, with weights that fall with distance.
    Neighbours,
}

/// The Qknn solver, as its settings.
#[derive(Clone, Debug, PartialEq)]
pub struct Qknn {
    /// How grid points are placed.
    pub grid: GridKind,
    /// By default cubic on a product grid, and by neighbours on a scattered one.
    pub projection: Option<Projection>,
    /// How many points [`Projection::Neighbours`] uses; by default two for each dimension and two more.
    pub neighbours: Option<usize>,
    /// Fixes the number of nodes on each continuous axis, or of scattered points.
    pub points: Option<usize>,
    /// Whether to use the structure of the problem's graph. Turning it off changes the speed, not the answer.
    pub fast_paths: bool,
    /// The most that the grids may take, in megabytes.
    pub memory: usize,
}

impl Default for Qknn {
    fn default() -> Self {
        Self {
            grid: GridKind::Product,
            projection: None,
            neighbours: None,
            points: None,
            fast_paths: true,
            memory: 1200,
        }
    }
}

fn one_of<T: Copy>(name: &str, value: &str, choices: &[(&str, T)]) -> Result<T, SolveError> {
    choices.iter().find(|choice| choice.0 == value).map(|choice| choice.1).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        SolveError::Settings(format!("the option `{name}` is one of {}, not `{value}`", names.join(", ")))
    })
}

impl Qknn {
    /// The names that [`Qknn::set`] takes.
    pub const OPTIONS: [&str; 6] = ["grid", "projection", "neighbours", "points", "fast-paths", "memory"];

    /// Sets an option from its text.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), SolveError> {
        let count = || {
            value
                .parse()
                .map_err(|_| SolveError::Settings(format!("the option `{name}` is a whole number, not `{value}`")))
        };
        match name {
            "grid" => {
                self.grid = one_of(name, value, &[("product", GridKind::Product), ("scattered", GridKind::Scattered)])?
            }
            "projection" => {
                use Projection::{Cubic, Linear, Nearest, Neighbours, SemiLinear};
                let choices = [
                    ("cubic", Cubic),
                    ("linear", Linear),
                    ("semi-linear", SemiLinear),
                    ("nearest", Nearest),
                    ("neighbours", Neighbours),
                ];
                self.projection = Some(one_of(name, value, &choices)?);
            }
            "neighbours" => self.neighbours = Some(count()?),
            "points" => self.points = Some(count()?),
            "fast-paths" => self.fast_paths = one_of(name, value, &[("true", true), ("false", false)])?,
            "memory" => self.memory = count()?,
            _ => return Err(SolveError::Settings(format!("qknn has no option `{name}`"))),
        }
        Ok(())
    }

    pub(super) fn projection(&self) -> Projection {
        self.projection.unwrap_or(if self.grid == GridKind::Product {
            Projection::Cubic
        } else {
            Projection::Neighbours
        })
    }

    pub(super) fn check(&self) -> Result<(), SolveError> {
        let refuse = |message: &str| Err(SolveError::Settings(message.into()));
        if self.grid == GridKind::Scattered
            && !matches!(self.projection(), Projection::Nearest | Projection::Neighbours)
        {
            return refuse("a scattered grid takes the projection `nearest` or `neighbours`");
        }
        if self.points.is_some_and(|points| points < 4) {
            return refuse("the option `points` must be at least 4");
        }
        if self.neighbours.is_some_and(|neighbours| !(1..=1000).contains(&neighbours)) {
            return refuse("the option `neighbours` must be from 1 to 1000");
        }
        Ok(())
    }

    /// Refuses grids of `nodes` in all, over all steps, if they would not fit.
    pub(super) fn check_memory(&self, nodes: f64, states: usize) -> Result<(), SolveError> {
        // A value and a continuation at each node, while the previous level's are still held; or a point in a tree.
        let by_tree = self.grid == GridKind::Scattered || self.projection() == Projection::Neighbours;
        let megabytes = nodes * if by_tree { 16.0 * (2 * states + 2) as f64 } else { 24.0 } / 1e6;
        if megabytes <= self.memory as f64 {
            return Ok(());
        }
        Err(SolveError::Unsuited(format!(
            "the model is too large for grids: they would take {megabytes:.0} MB, and the option `memory` allows {} MB",
            self.memory
        )))
    }
}
