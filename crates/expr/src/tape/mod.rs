//! The fast executor: a graph compiled to instructions that each work on a row of lanes.

mod allocate;
pub(crate) mod execute;
mod lower;
mod program;
pub mod rows;
mod tables;

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use crate::{Expr, Real, ShapeError};
use program::{Instruction, Operation, Table};

/// The scratch that a tile aims for, leaving some of a 32 KiB L1 cache to the inputs and outputs.
const SCRATCH_BYTES: usize = 24 << 10;
/// Lanes times instructions below which a task for another thread costs more than it saves.
const MIN_TASK_WORK: usize = 1 << 16;

/// Why a tape could not be compiled.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum TapeError {
    /// An output is poisoned.
    #[error(transparent)]
    Shape(#[from] ShapeError),
    /// An output uses a variable that is not an input.
    #[error("`{0}` is used, but is not an input")]
    Unbound(String),
    /// An input is something other than a variable.
    #[error("the input `{0}` is not a variable")]
    NotAVariable(String),
    /// A variable is listed twice.
    #[error("`{0}` is an input twice")]
    RepeatedInput(String),
    /// The inputs up to this one have 2^32 entries or more.
    #[error("the input `{0}` has too many entries")]
    TooLarge(String),
}

/// Expressions compiled to run on many lanes at once, with the widest SIMD that the processor has.
///
/// The result in a lane depends only on that lane's inputs: not on its position, the number of lanes or the threads.
#[derive(Clone, Debug)]
pub struct Tape<T: Real> {
    constants: Vec<T>,
    tables: Vec<Table>,
    /// What depends only on uniform inputs, done once a run.
    prologue: Vec<Operation>,
    body: Vec<Instruction>,
    registers: usize,
    /// The most lanes that go through the body together.
    tile: usize,
    uniform_len: usize,
    varying_rows: usize,
    output_rows: usize,
    arch: pulp::Arch,
}

impl<T: Real> Tape<T> {
    /// Compiles `outputs` as functions of variables: `uniform` ones have one value for all lanes, `varying` ones a
    /// value in each. Inputs need not be used.
    pub fn compile(uniform: &[Expr], varying: &[Expr], outputs: &[Expr]) -> Result<Self, TapeError> {
        let mut lowered = lower::lower(uniform, varying, outputs)?;
        let (body, registers) = allocate::allocate(lowered.body, &lowered.outputs, &mut lowered.tables);
        let entries = |exprs: &[Expr]| exprs.iter().map(|expr| expr.shape().len()).sum();
        let lanes_that_fit = SCRATCH_BYTES / (size_of::<T>() * registers.max(1));
        Ok(Tape {
            constants: lowered.constants.into_iter().map(T::from_f64).collect(),
            tables: lowered.tables,
            prologue: lowered.prologue,
            body,
            registers,
            tile: (lanes_that_fit / 64 * 64).clamp(64, 512),
            uniform_len: entries(uniform),
            varying_rows: entries(varying),
            output_rows: entries(outputs),
            arch: pulp::Arch::new(),
        })
    }

    /// The number of instructions, uniform and varying.
    pub fn len(&self) -> usize {
        self.prologue.len() + self.body.len()
    }

    /// Whether there is nothing to compute.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of entries in all uniform inputs.
    pub fn uniform_len(&self) -> usize {
        self.uniform_len
    }

    /// The number of entries in all varying inputs.
    pub fn varying_rows(&self) -> usize {
        self.varying_rows
    }

    /// The number of entries in all outputs.
    pub fn output_rows(&self) -> usize {
        self.output_rows
    }

    /// Computes the outputs in each of `lanes` lanes, without allocating once the thread's scratch has grown.
    ///
    /// `uniform` holds the entries of the uniform inputs end to end. Each buffer of `varying` and `outputs` holds
    /// any whole number of rows of `lanes` values; those rows, end to end, are the entries of the varying inputs
    /// and of the outputs.
    ///
    /// # Panics
    /// If the buffers do not hold exactly that.
    pub fn run(&self, lanes: usize, uniform: &[T], varying: &[&[T]], outputs: &mut [&mut [T]]) {
        if lanes > 0 {
            T::run_tape(self, execute::Buffers { lanes, uniform, varying, outputs });
        }
    }

    /// As [`Tape::run`], with the same results, on all of rayon's threads.
    pub fn run_parallel(&self, lanes: usize, uniform: &[T], varying: &[&[T]], outputs: &mut [&mut [T]]) {
        let share = lanes.div_ceil(4 * rayon::current_num_threads());
        let task_lanes = share.max(MIN_TASK_WORK / self.body.len().max(1)).max(1).next_multiple_of(self.tile);
        if lanes <= task_lanes {
            return self.run(lanes, uniform, varying, outputs);
        }
        let lengths = varying.iter().map(|buffer| buffer.len()).chain(outputs.iter().map(|buffer| buffer.len()));
        lengths.for_each(|len| assert!(len.is_multiple_of(lanes), "a buffer must hold whole rows of {lanes} lanes"));
        let mut tasks: Vec<Vec<&mut [T]>> = (0..lanes.div_ceil(task_lanes)).map(|_| Vec::new()).collect();
        for row in outputs.iter_mut().flat_map(|buffer| buffer.chunks_mut(lanes)) {
            tasks.iter_mut().zip(row.chunks_mut(task_lanes)).for_each(|(task, piece)| task.push(piece));
        }
        tasks.into_par_iter().enumerate().for_each(|(task, mut outputs)| {
            let span = task * task_lanes..lanes.min((task + 1) * task_lanes);
            let rows = varying.iter().flat_map(|buffer| buffer.chunks(lanes));
            let varying: Vec<&[T]> = rows.map(|row| &row[span.clone()]).collect();
            self.run(span.len(), uniform, &varying, &mut outputs);
        });
    }

    /// As [`Tape::run_parallel`], on arrays with a row for each entry and a column for each lane.
    pub fn run_array(&self, uniform: &[T], varying: ArrayView2<'_, T>) -> Array2<T> {
        let lanes = varying.ncols();
        let varying = varying.as_standard_layout();
        let mut outputs = Array2::default((self.output_rows, lanes));
        let layout = "the standard layout is contiguous";
        let (rows, results) = (varying.as_slice().expect(layout), outputs.as_slice_mut().expect(layout));
        self.run_parallel(lanes, uniform, &[rows], &mut [results]);
        outputs
    }
}
