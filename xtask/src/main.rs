//! The workspace's chores. `docs/benchmarking.md` describes `bench`, and `docs/adding-a-solver.md` `new-solver`.

mod bench;
mod new_solver;
mod process;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "The workspace's chores")]
enum Task {
    /// Times the kernels, the back ends, and whole solves to a stated accuracy
    Bench(bench::Bench),
    /// Makes a crate with a small solver that passes the conformance kit
    NewSolver(new_solver::NewSolver),
}

/// The top of the repository, where every command runs.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

fn main() -> ExitCode {
    let holds = match Task::parse() {
        Task::Bench(bench) => bench.run(),
        Task::NewSolver(solver) => solver.run().map(|()| true),
    };
    let holds = holds.inspect_err(|error| eprintln!("error: {error:#}")).unwrap_or(false);
    if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
