//! The interpreter. All of it is inlined into one function for each instruction set, so its loops vectorise.

use super::program::{Code, Operand, Operation, Target};
use super::rows::{self, Argument};
use super::{Tape, tables};
use crate::Real;
use crate::reference::select;
use crate::simd::dispatch;

const CACHE_LINE_BYTES: usize = 64;

/// The arguments of a run.
pub struct Buffers<'a, 'b, T> {
    pub(super) lanes: usize,
    pub(super) uniform: &'a [T],
    pub(super) varying: &'a [&'a [T]],
    pub(super) outputs: &'a mut [&'b mut [T]],
}

/// The memory that a thread keeps between runs.
#[derive(Default)]
pub(crate) struct Scratch<T> {
    registers: Vec<T>,
    prologue: Vec<T>,
    input_rows: Vec<RowStart>,
    output_rows: Vec<RowStart>,
}

#[derive(Clone, Copy, Default)]
struct RowStart {
    buffer: usize,
    offset: usize,
}

/// Everything that one instruction may read.
pub(super) struct Sources<'a, T> {
    /// Indexed by `Bank`.
    pub banks: &'a [&'a [T]; 3],
    varying: &'a [&'a [T]],
    input_rows: &'a [RowStart],
    /// The registers before and after the target, which is borrowed mutably.
    before: &'a [T],
    after: &'a [T],
    stride: usize,
    first_lane: usize,
    width: usize,
}

impl<'a, T: Real> Sources<'a, T> {
    #[inline(always)]
    pub fn get(&self, operand: Operand) -> Argument<'a, T> {
        match operand {
            Operand::Register(register) => {
                let start = register as usize * self.stride;
                Argument::Row(match start.checked_sub(self.before.len() + self.stride) {
                    Some(start) => &self.after[start..][..self.width],
                    None => &self.before[start..][..self.width],
                })
            }
            Operand::Input(row) => {
                let RowStart { buffer, offset } = self.input_rows[row as usize];
                Argument::Row(&self.varying[buffer][offset + self.first_lane..][..self.width])
            }
            Operand::Shared(bank, position) => Argument::Shared(self.banks[bank as usize][position as usize]),
        }
    }
}

pub(crate) fn run<T: Real>(tape: &Tape<T>, buffers: Buffers<T>, scratch: &mut Scratch<T>) {
    let Buffers { lanes, uniform, varying, outputs } = buffers;
    assert_eq!(uniform.len(), tape.uniform_len, "wrong number of uniform entries");
    let input_rows = find_rows(varying, lanes, grown(&mut scratch.input_rows, tape.varying_rows), "varying");
    let output_rows = find_rows(outputs, lanes, grown(&mut scratch.output_rows, tape.output_rows), "output");
    let prologue = grown(&mut scratch.prologue, tape.prologue.len());

    let line = CACHE_LINE_BYTES / size_of::<T>();
    let stride = lanes.min(tape.tile).next_multiple_of(line);
    let registers = grown(&mut scratch.registers, tape.registers * stride + line);
    let misalignment = registers.as_ptr().align_offset(CACHE_LINE_BYTES).min(line);
    let registers = &mut registers[misalignment..];

    dispatch(
        tape.arch,
        #[inline(always)]
        || {
            for (position, operation) in tape.prologue.iter().enumerate() {
                prologue[position] = run_once(tape, operation, &[&tape.constants, uniform, prologue]);
            }
            let banks = &[&tape.constants[..], uniform, prologue];
            let mut first_lane = 0;
            while first_lane < lanes {
                let width = tape.tile.min(lanes - first_lane);
                for instruction in &tape.body {
                    let (before, target, after): (&[T], &mut [T], &[T]) = match instruction.target {
                        Target::Register(register) => {
                            let (before, rest) = registers.split_at_mut(register as usize * stride);
                            let (target, after) = rest.split_at_mut(stride);
                            (before, target, after)
                        }
                        Target::Output(row) => {
                            let RowStart { buffer, offset } = output_rows[row as usize];
                            (registers, &mut outputs[buffer][offset + first_lane..], &[])
                        }
                    };
                    let sources = Sources { banks, varying, input_rows, before, after, stride, first_lane, width };
                    run_on_row(tape, &instruction.operation, &sources, &mut target[..width]);
                }
                first_lane += width;
            }
        },
    );
}

#[inline(always)]
fn grown<V: Clone + Default>(buffer: &mut Vec<V>, len: usize) -> &mut [V] {
    if buffer.len() < len {
        buffer.resize(len, V::default());
    }
    &mut buffer[..len]
}

#[inline(always)]
fn find_rows<'a, T>(buffers: &[impl AsRef<[T]>], lanes: usize, rows: &'a mut [RowStart], role: &str) -> &'a [RowStart] {
    let mut found = 0;
    for (buffer, values) in buffers.iter().enumerate() {
        let (len, mut offset) = (values.as_ref().len(), 0);
        while offset < len && found < rows.len() {
            rows[found] = RowStart { buffer, offset };
            found += 1;
            offset += lanes;
        }
        assert!(offset == len, "the {role} buffers must hold {} rows of {lanes} lanes", rows.len());
    }
    assert!(found == rows.len(), "the {role} buffers must hold {} rows of {lanes} lanes", rows.len());
    rows
}

#[inline(always)]
fn run_once<T: Real>(tape: &Tape<T>, operation: &Operation, banks: &[&[T]; 3]) -> T {
    let value = |slot: usize| match operation.operands[slot] {
        Operand::Shared(bank, position) => banks[bank as usize][position as usize].to_f64(),
        _ => unreachable!("the prologue reads no rows"),
    };
    T::from_f64(match operation.code {
        Code::Unary(function) => function.apply(value(0)),
        Code::Binary(function) => function.apply(value(0), value(1)),
        Code::Select => select(value(0), value(1), value(2)),
        _ => {
            let sources = Sources {
                banks,
                varying: &[],
                input_rows: &[],
                before: &[],
                after: &[],
                stride: 0,
                first_lane: 0,
                width: 1,
            };
            let mut result = [T::NAN];
            tables::run(&tape.tables, operation, &sources, &mut result);
            return result[0];
        }
    })
}

#[inline(always)]
fn run_on_row<T: Real>(tape: &Tape<T>, operation: &Operation, sources: &Sources<T>, out: &mut [T]) {
    let [a, b, c] = operation.operands;
    match operation.code {
        Code::Copy => rows::copy(out, sources.get(a)),
        Code::Unary(function) => rows::unary(function, out, sources.get(a).row()),
        Code::Binary(function) => rows::binary(function, out, sources.get(a), sources.get(b)),
        Code::Select => rows::select(out, sources.get(a), sources.get(b), sources.get(c)),
        Code::MulAdd | Code::MulSub | Code::SubMul => {
            rows::product_and_sum(operation.code, out, sources.get(a).row(), sources.get(b), sources.get(c));
        }
        Code::Gather(_) | Code::Locate(_) => tables::run(&tape.tables, operation, sources, out),
    }
}
