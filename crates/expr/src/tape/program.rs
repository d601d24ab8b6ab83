//! The instructions of a tape.

use crate::{Binary, Shape, Unary};

/// Where the values that all lanes share are kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Bank {
    Constants,
    Uniform,
    Prologue,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operand {
    /// A row of scratch. Until registers are allocated, the result of the instruction of this number.
    Register(u32),
    /// A row of the varying inputs, read in place.
    Input(u32),
    /// One value for all lanes.
    Shared(Bank, u32),
}

impl Operand {
    /// Fills the slots that an instruction does not use. The first constant is always there.
    pub const UNUSED: Operand = Operand::Shared(Bank::Constants, 0);

    pub fn is_shared(self) -> bool {
        matches!(self, Operand::Shared(..))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Code {
    Copy,
    Unary(Unary),
    Binary(Binary),
    Select,
    /// `a*b + c`. Like the next two it rounds twice, as the reference does, and only saves a pass over memory.
    MulAdd,
    /// `a*b - c`.
    MulSub,
    /// `c - a*b`.
    SubMul,
    /// Entry `a` of a vector, or (`a`, `b`) of a matrix.
    Gather(u32),
    /// The last knot of a table that is not above `a`.
    Locate(u32),
}

impl Code {
    pub fn table(self) -> Option<usize> {
        match self {
            Code::Gather(table) | Code::Locate(table) => Some(table as usize),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Operation {
    pub code: Code,
    pub operands: [Operand; 3],
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Target {
    Register(u32),
    Output(u32),
}

/// An operation on rows. Its target is never one of its operands.
#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction {
    pub operation: Operation,
    pub target: Target,
}

#[derive(Clone, Debug)]
pub(super) struct Table {
    pub shape: Shape,
    pub entries: Entries,
}

#[derive(Clone, Debug)]
pub(super) enum Entries {
    /// Side by side in a bank, from this position.
    Shared(Bank, usize),
    Listed(Vec<Operand>),
}

impl Table {
    pub fn listed(&self) -> &[Operand] {
        match &self.entries {
            Entries::Listed(operands) => operands,
            Entries::Shared(..) => &[],
        }
    }
}
