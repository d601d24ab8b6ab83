//! A limit order book, the flows of orders that move it, and the problem of a market maker who quotes in it
//! (Abergel, Huré and Pham; chapter 3 of Huré 2019).
//!
//! ```
//! use retrograde_core_types::Watch;
//! use retrograde_lob_sim::{Maker, Market, MarketMaking};
//!
//! // Two levels a side with 5 lots beyond them, and twice as many buyers as sellers.
//! let market = Market::linear(5, [4.0, 2.0], &[3.5, 2.0], &[0.1, 0.3]);
//! let paths = market.simulate(10.0, 2000, 0, &Watch::default())?;
//! assert!(paths.moves.iter().sum::<f64>() > 0.0 && paths.events > 400_000);
//!
//! // A `Problem`, which `retrograde::solve` takes.
//! let problem = MarketMaking::new(&market, &Maker { depth: 2, ..Maker::new(10.0) })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`calibrate`] fits a [`Market`] to LOBSTER files. [`Hawkes`] is a Hawkes process with no book.

mod book;
mod calibration;
mod hawkes;
mod lobster;
mod maker;
mod market;
mod path;
mod problem;
mod profits;
mod simulator;

pub use book::{Book, Effect, Flow, MOST_LEVELS, MOST_LOTS, Side};
pub use calibration::{Calibration, CalibrationSettings, FlowFit, FlowKind, Shape, calibrate};
pub use hawkes::{Arrivals, Hawkes, Kernel};
pub use lobster::{LobsterError, write_lobster};
pub use maker::{MOST_DEPTH, MOST_INVENTORY, Maker};
pub use market::{MOST_EVENTS, Market, View};
pub use path::{Event, Path};
pub use problem::MarketMaking;
pub use profits::Profits;
pub use simulator::Paths;
