//! Small networks as expression graphs, and the back ends that minimise a loss.
//!
//! A [`Network`] is plain data. A [`Slot`] stands for any network of one [`Architecture`] in a graph, so a loss is
//! stated and compiled once, then minimised for as many networks and time steps as there are.
//!
//! ```
//! use retrograde_core_types::{Block, Purpose, Watch, stream};
//! use retrograde_expr::{Expr, Shape};
//! use retrograde_neural::{Activation, Architecture, Engine, Feed, Inputs, Network, Schedule, Slot};
//!
//! // Learn E[cos(x + w) | x] = cos(x) / sqrt(e), for standard normal x and w.
//! let architecture = Architecture::new(1, &[16], 1, Activation::Tanh);
//! let slot = Slot::new("value", &architecture);
//! let [x, w] = ["x", "w"].map(|name| Expr::variable(name, Shape::Vector(1)));
//! let loss = (slot.apply(&x) - (&x + &w).cos()).pow(2.0).sum();
//!
//! let inputs = Inputs { normal: vec![x, w], ..Inputs::default() };
//! let mut trainer = Engine::default().trainer(&[slot], &inputs, &loss)?;
//! let mut stream = stream(0, Purpose::Training, 0);
//! let mut networks = [Network::new(&architecture, &mut stream)];
//! trainer.minimise(&mut networks, &Feed::default(), &Schedule::new(3000, 0.02), &mut stream, &Watch::default())?;
//!
//! let value = networks[0].evaluate(&Block::repeated(&[0.0], 1));
//! assert!((value.row(0)[0] - 0.6065).abs() < 0.02);
//! # Ok::<(), retrograde_core_types::SolveError>(())
//! ```
//!
//! A [`Function`] runs any other graph on the same back end. It makes the [`Samples`] that a loss reads, such as paths
//! and targets, without their leaving the device.
//!
//! Graphs run in `f32`. Unlike those of [`retrograde_expr::Tape`], matrix products here let NaN through a zero, so
//! the input of a trained network must be finite even in a branch not taken.

mod architecture;
#[cfg(any(feature = "ndarray", feature = "wgpu"))]
mod burn;
mod cpu;
mod engine;
mod function;
mod hoist;
mod inputs;
mod last_layer;
mod network;
mod samples;
mod scaling;
mod schedule;
mod slot;
mod trainer;
mod workload;

pub use architecture::{Activation, Architecture};
pub use engine::{Engine, Hardware};
pub use function::Function;
pub use inputs::{Feed, Inputs};
pub use network::Network;
pub use retrograde_core_types::Backend;
pub use samples::Samples;
pub use scaling::Scaling;
pub use schedule::{Decay, Schedule};
pub use slot::Slot;
pub use trainer::{Trainer, Training};
pub use workload::Workload;
