//! The instructions. Each works on whole rows of a tile of lanes.

use std::sync::Arc;

use retrograde_expr::{Binary, Tape, Unary};

use crate::Schedule;
use crate::hoist::Hoisted;

/// Scratch that stays in a core's second-level cache.
const SCRATCH_BYTES: usize = 512 << 10;
const MOST_TILE_LANES: usize = 256;

/// Where the entries of a value are. An operand with one entry goes with every row of the others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Span {
    /// In the bank of numbers that all lanes share; if not, in rows of the scratch.
    pub shared: bool,
    pub start: usize,
    pub len: usize,
}

impl Span {
    pub fn part(self, offset: usize, len: usize) -> Self {
        Self { start: self.start + offset, len, ..self }
    }
}

/// A function of the entries at one position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Elementwise {
    Copy,
    Unary(Unary),
    Binary(Binary),
    Select,
    /// `a*b + c`.
    MulAdd,
    /// `(a - b)*c`.
    SubMul,
    /// `a*(1 - b*b)`: an adjoint taken back through `b = tanh(..)`.
    TanhSlope,
}

#[derive(Clone, Debug)]
pub(super) enum Code {
    /// Rows of the data, from this one on.
    Load(usize),
    Normal,
    Uniform,
    Elementwise(Elementwise),
    /// The sum of the rows of one operand, or of the products of the rows of two.
    Sum,
    /// `[matrix, x]` or `[matrix, x, addend]`, where all lanes share the matrix.
    Product {
        transposed: bool,
    },
    /// Whatever has no kernel here. The tape's uniform inputs are the shared operands.
    General(Arc<Tape<f32>>),
    /// Adds the sum over lanes of each row to the totals from this position on.
    Total(usize),
    /// The same for the outer product of two operands.
    TotalOuter(usize),
    /// Copies rows to the outputs, from this row on.
    Store(usize),
}

/// Its target never overlaps its operands, and is empty for the last three codes.
#[derive(Clone, Debug)]
pub(super) struct Instruction {
    pub code: Code,
    pub operands: Vec<Span>,
    pub target: Span,
}

pub(super) struct Program {
    pub instructions: Vec<Instruction>,
    pub scratch_rows: usize,
    /// About how many multiplications a lane takes.
    pub work: usize,
    pub hoisted: Hoisted,
    pub constants: Vec<f32>,
}

impl Program {
    /// The numbers that all lanes share.
    pub fn bank(&self, weights: &[f32], fixed: &[f64]) -> Vec<f32> {
        [weights, &self.hoisted.values(fixed), &self.constants].concat()
    }

    /// The most lanes that go through the instructions together.
    pub fn tile(&self) -> usize {
        let lanes_that_fit = SCRATCH_BYTES / (size_of::<f32>() * self.scratch_rows.max(1));
        1 << lanes_that_fit.clamp(2 * Schedule::BATCH_MULTIPLE, MOST_TILE_LANES).ilog2()
    }
}
