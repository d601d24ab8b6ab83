//! `retrograde report`.

use std::path::PathBuf;

use clap::Args;
use retrograde::{Solved, check_destination};
use serde_json::json;

use crate::outcome::{Failure, Report};
use crate::progress::Console;

#[derive(Args)]
pub struct ReportRequest {
    /// A file from `solve --save`
    solution: PathBuf,
    /// The page to write
    #[arg(long, short, value_name = "HTML")]
    output: PathBuf,
}

pub fn run(ReportRequest { solution, output }: &ReportRequest, seed: u64) -> Result<Report, Failure> {
    let solved = Solved::load(solution)?;
    check_destination(output, &[solution])?;
    let bytes = solved.write_report(output, seed, &Console::start())?.len();
    let text = format!("wrote {} ({} kB)", output.display(), bytes.div_ceil(1000));
    Ok(Report::new(text, json!({ "output": output.to_string_lossy(), "bytes": bytes })))
}
