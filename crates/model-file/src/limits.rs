//! Limits on size, well above real use, so that a wrong file is refused before it fills the memory.

/// The largest model file, in bytes.
pub const MAX_FILE_BYTES: usize = 4 << 20;
/// The largest CSV file, in bytes.
pub const MAX_CSV_BYTES: usize = 64 << 20;
/// The most cells that one parameter takes from a CSV file.
pub const MAX_CSV_CELLS: usize = retrograde_expr::MAX_ENTRIES;
/// The most rows above the header of a CSV file.
pub const MAX_TITLE_ROWS: usize = 100;
/// The most parameters, definitions, noises, states and controls in a model, together.
pub const MAX_NAMES: usize = 10_000;
/// The most entries in all of a model's tables and intermediate results.
pub const MAX_MODEL_ENTRIES: usize = 50_000_000;
