//! Reads a model from TOML, with errors that show the line at fault and how to put it right.
//!
//! ```
//! use std::path::Path;
//! use retrograde_model_file::ModelFile;
//!
//! let file = ModelFile::open("gas-storage", &["steps=12".parse()?])?;
//! assert_eq!(file.model().steps, 12);
//! let problem = file.compile()?;
//!
//! let text = r#"
//! kind = "stopping"
//! steps = 10
//! parameters.strike = 40
//! payoff.stop = "2*strik"
//! "#;
//! let error = ModelFile::parse(text, "put.toml", Path::new("."), &[]).unwrap_err();
//! assert_eq!((error.line(), error.underlined()), (Some(5), Some("strik")));
//! assert_eq!(error.advice(), Some("did you mean `strike`?"));
//! # Ok::<(), retrograde_model_file::Error>(())
//! ```
//!
//! Reading checks the keys, the names and each expression. [`ModelFile::compile`] checks how they fit together.

mod archive;
mod assemble;
mod bsde;
mod built_in;
mod continuous_time;
mod declarations;
mod document;
mod error;
mod file;
mod limits;
mod market_making;
mod mean_field;
mod meanings;
mod overrides;
mod resolve;
mod schema;
mod source;
mod stationary;
mod table;
mod terms;

pub use archive::Archive;
pub use built_in::{BuiltIn, built_in};
pub use error::Error;
pub use file::{ModelFile, parse_law};
pub use limits::{MAX_CSV_BYTES, MAX_CSV_CELLS, MAX_FILE_BYTES, MAX_MODEL_ENTRIES, MAX_NAMES, MAX_TITLE_ROWS};
pub use overrides::Override;
pub use table::Columns;
