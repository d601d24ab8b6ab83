//! The interpreter.

use retrograde_expr::rows::Argument;

use super::program::{Code, Instruction, Program, Span};
use super::random::Generator;
use super::{elementwise, products};

const CACHE_LINE: usize = 64 / size_of::<f32>();

/// The lanes that go through a program together, and everything outside the scratch that it touches.
pub(super) struct Tile<'a, 'b> {
    pub bank: &'a [f32],
    pub data: &'a [&'a [f32]],
    /// The first lane, in the data.
    pub first: usize,
    /// A multiple of `Schedule::BATCH_MULTIPLE`. The data and the outputs may end sooner.
    pub lanes: usize,
    pub generator: &'a mut Generator,
    pub totals: &'a mut [f32],
    pub outputs: &'a mut [&'b mut [f32]],
}

/// What an instruction may read.
#[derive(Clone, Copy)]
pub(super) struct Sources<'a> {
    bank: &'a [f32],
    /// The scratch on either side of the target, which is borrowed mutably.
    before: &'a [f32],
    after: &'a [f32],
    after_start: usize,
    pub lanes: usize,
}

impl<'a> Sources<'a> {
    /// The entries of a shared value, or the rows of another end to end.
    #[inline(always)]
    pub fn all(&self, span: Span) -> &'a [f32] {
        if span.shared {
            return &self.bank[span.start..][..span.len];
        }
        match span.start.checked_sub(self.after_start) {
            Some(start) => &self.after[start * self.lanes..][..span.len * self.lanes],
            None => &self.before[span.start * self.lanes..][..span.len * self.lanes],
        }
    }

    /// One shared number, or rows.
    #[inline(always)]
    pub fn argument(&self, span: Span) -> Argument<'a, f32> {
        if span.shared { Argument::Shared(self.bank[span.start]) } else { Argument::Row(self.all(span)) }
    }
}

pub(super) fn run(program: &Program, scratch: &mut Vec<f32>, mut tile: Tile) {
    let (arch, lanes) = (pulp::Arch::new(), tile.lanes);
    scratch.resize(scratch.len().max(program.scratch_rows * lanes + CACHE_LINE), 0.0);
    let misalignment = scratch.as_ptr().align_offset(CACHE_LINE * size_of::<f32>()).min(CACHE_LINE);
    let scratch = &mut scratch[misalignment..];
    for instruction in &program.instructions {
        let Span { start, len, .. } = instruction.target;
        let (before, rest) = scratch.split_at_mut(start * lanes);
        let (target, after) = rest.split_at_mut(len * lanes);
        let sources = Sources { bank: tile.bank, before, after, after_start: start + len, lanes };
        run_one(arch, instruction, &sources, target, &mut tile);
    }
}

#[inline(always)]
fn run_one(arch: pulp::Arch, instruction: &Instruction, sources: &Sources, target: &mut [f32], tile: &mut Tile) {
    let (operands, lanes) = (&instruction.operands[..], tile.lanes);
    let operand = |slot: usize| sources.all(operands[slot]);
    match &instruction.code {
        Code::Load(first_row) => {
            for (target, row) in target.chunks_exact_mut(lanes).zip(&tile.data[*first_row..]) {
                let present = lanes.min(row.len() - tile.first);
                target[..present].copy_from_slice(&row[tile.first..][..present]);
                target[present..].fill(0.0);
            }
        }
        Code::Normal => tile.generator.fill_normal(target),
        Code::Uniform => tile.generator.fill_uniform(target),
        Code::Elementwise(function) => elementwise::run(*function, operands, sources, target),
        Code::Sum => elementwise::sum(operand(0), (operands.len() > 1).then(|| operand(1)), target),
        Code::Product { transposed } => {
            let addend = operands.get(2).map(|&addend| (sources.all(addend), addend.shared));
            let (matrix, x) = (operand(0), operand(1));
            arch.dispatch(products::Product { matrix, transposed: *transposed, x, addend, lanes, target });
        }
        Code::General(tape) => {
            let of_kind =
                |shared| operands.iter().filter(move |span| span.shared == shared).map(|&span| sources.all(span));
            let (uniform, varying): (Vec<_>, Vec<_>) = (of_kind(true).collect(), of_kind(false).collect());
            tape.run(lanes, &uniform.concat(), &varying, &mut [target]);
        }
        Code::Total(start) => {
            arch.dispatch(products::Total { rows: operand(0), lanes, totals: &mut tile.totals[*start..] });
        }
        Code::TotalOuter(start) => {
            let totals = &mut tile.totals[*start..];
            arch.dispatch(products::TotalOuter { left: operand(0), right: operand(1), lanes, totals });
        }
        Code::Store(first_row) => {
            for (row, output) in operand(0).chunks_exact(lanes).zip(&mut tile.outputs[*first_row..]) {
                output.copy_from_slice(&row[..output.len()]);
            }
        }
    }
}
