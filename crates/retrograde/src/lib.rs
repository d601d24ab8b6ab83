//! Solves sequential decisions under uncertainty to a stated accuracy: a value, a policy and an honest error.
//!
//! ```
//! use std::sync::Arc;
//!
//! use retrograde::{Block, ModelFile, Settings, Silent};
//!
//! let problem = ModelFile::open("gas-storage", &["a_in=0.1".parse()?])?.compile()?;
//! let answer = retrograde::solve(Arc::new(problem), &Settings::default(), &Silent)?.answer;
//! assert!(answer.is_accurate() && (answer.value + 0.3391757).abs() <= answer.tolerance);
//!
//! // With gas cheap and the cave half full, inject.
//! let (price, stock) = (4.0, 4.0);
//! assert_eq!(answer.policy.decide(0, &Block::repeated(&[price, stock], 1)).lane(0), [0.1]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A problem comes from a [`ModelFile`], from a [`Model`] built in Rust, or from any type that implements [`Problem`].
//! [`solve`] also takes a [`BsdeProblem`], and then gives a [`BsdeAnswer`]; or a [`Plant`], for a [`PlantAnswer`].
//!
//! [`Solved`] does the same for a model file of any kind, and can then be saved, asked for decisions, simulated and
//! drawn.

mod act;
mod calibration;
pub mod digits;
mod error;
mod methods;
mod output;
mod quantize;
mod report;
mod sensitivity;
mod simulate;
mod solvable;
mod solve;
mod solved;
mod stationary;
mod text;
mod world;

pub use act::Actions;
pub use calibration::calibration_json;
pub use error::Error;
pub use methods::{Assessment, solvers};
pub use output::{check_destination, write_atomically};
pub use quantize::quantize;
pub use retrograde_bsde as bsde;
pub use retrograde_core_types::{
    self as core_types, Backend, Block, Bsde, BsdeProblem, Fault, Model, Observer, Plant, Policy, Problem, Progress,
    Silent, SolveError, ValueFunction,
};
pub use retrograde_evaluation::{
    self as evaluation, Answer, Bound, BsdeAnswer, Ending, PlantAnswer, Surface, Tolerance,
};
pub use retrograde_expr as expr;
pub use retrograde_lob_sim as lob_sim;
pub use retrograde_mkv_embedding as mkv_embedding;
pub use retrograde_model_file::{self as model_file, Columns, ModelFile, Override};
pub use retrograde_neural as neural;
pub use retrograde_nn_solvers as nn_solvers;
pub use retrograde_numerics as numerics;
pub use retrograde_quantization as quantization;
pub use retrograde_regression as regression;
pub use retrograde_report as page;
pub use retrograde_tabular as tabular;
pub use retrograde_td_learning as td_learning;
pub use sensitivity::{Sensitivity, Technique};
pub use simulate::{Paths, Scenario, Simulation, Statistics, Summary};
pub use solvable::Solvable;
pub use solve::{Settings, Solution, assess, solve, solve_with};
pub use solved::{Extras, FORMAT_VERSION, Figures, LearnedAgent, Readers, Solved};
pub use text::{aligned, shortfall};
