//! Turns figures and plots into one HTML page, which has no script and loads nothing.
//!
//! ```
//! use retrograde_report::{Chart, Figure, Layer, Page, Panel, Section};
//!
//! let payoffs = [1.0, 2.5, 2.0, 4.0, 2.2];
//! let chart = Chart::new("payoff", "share of paths, %", Layer::histograms(&[("policy", &payoffs)]));
//! let page = Page {
//!     title: "Calls & puts".into(),
//!     figures: vec![Figure::new("Value", "2.34 ± 0.01", "19 times in 20")],
//!     sections: vec![Section::new("Risk", vec![Panel::new("Payoffs", "Of five paths.", chart)])],
//!     ..Page::default()
//! };
//! let html = page.html()?;
//! assert!(html.contains("Calls &amp; puts") && html.contains("<svg"));
//! # Ok::<(), retrograde_report::DrawError>(())
//! ```
//!
//! The crate takes plain numbers and text. The facade's `report` fills a [`Page`] from a solved model.

mod chart;
mod draw;
mod html;
mod labels;
mod page;
mod palette;
mod samples;

pub use chart::{Cells, Chart, Ink, Layer, Mark};
pub use draw::DrawError;
pub use page::{Figure, Page, Panel, Section, Table};
pub use samples::{Fan, quantile, sorted};
