//! From a graph to instructions, with rows of scratch used again as soon as they are free.

use std::collections::HashMap;
use std::sync::Arc;

use retrograde_expr::{Expr, Tape, topological};

use super::program::{Code, Elementwise, Instruction, Program, Span};
use super::select::{Recipe, Selector};
use crate::hoist::Hoisted;
use crate::inputs::{Signature, entries, starts};

/// An elementwise operation on a row costs about as much as this many multiplications in a matrix product.
const ROW_WORK: usize = 6;

/// An instruction that has an effect and no target, and the expressions that it reads.
pub(super) type Sink = (Code, Vec<Expr>);

pub(super) fn compile(signature: &Signature, sinks: Vec<Sink>) -> Program {
    let roots: Vec<Expr> = sinks.iter().flat_map(|(_, operands)| operands.clone()).collect();
    let (hoisted, roots) = Hoisted::from(&roots, &signature.fixed);
    let mut operands = roots.iter().cloned();
    let sinks: Vec<Sink> =
        sinks.into_iter().map(|(code, old)| (code, operands.by_ref().take(old.len()).collect())).collect();

    let order = topological(&roots);
    let shared = [&signature.trained[..], &hoisted.variables].concat();
    let mut selector = Selector { uses: HashMap::new(), shared: shared.iter().collect() };
    for operand in order.iter().flat_map(Expr::operands).chain(&roots) {
        *selector.uses.entry(operand).or_default() += 1;
    }
    let mut builder = Builder::new(signature, &shared);
    let mut waiting: HashMap<&Expr, Vec<&Sink>> = HashMap::new();
    for sink in &sinks {
        sink.1.iter().for_each(|operand| waiting.entry(operand).or_default().push(sink));
    }
    for root in &roots {
        let mut pending = vec![(root.clone(), None)];
        while let Some((node, selected)) = pending.pop() {
            match selected {
                _ if builder.done.contains_key(&node) => {}
                None => {
                    let (recipe, operands) = selector.select(&node);
                    pending.push((node, Some((recipe, operands.clone()))));
                    pending.extend(operands.into_iter().rev().map(|operand| (operand, None)));
                }
                Some((recipe, operands)) => {
                    builder.add(&node, recipe, &operands);
                    // A sink runs as soon as it can, which frees what it reads.
                    let mut ready = waiting.remove(&node).unwrap_or_default();
                    ready.dedup_by_key(|sink| std::ptr::from_ref(*sink));
                    ready.into_iter().for_each(|sink| builder.add_if_ready(sink));
                }
            }
        }
    }
    builder.finish(hoisted)
}

/// Until [`Builder::finish`], no row is used twice.
#[derive(Default)]
struct Builder {
    instructions: Vec<Instruction>,
    done: HashMap<Expr, Span>,
    /// The instruction that reads each variable of a lane.
    sources: HashMap<Expr, Code>,
    shared: HashMap<Expr, Span>,
    first_constant: usize,
    constants: Vec<f32>,
    /// The rows of each value that has its own, in order.
    allocations: Vec<Span>,
}

impl Builder {
    fn new(signature: &Signature, shared: &[Expr]) -> Self {
        let mut builder = Self { first_constant: entries(shared), ..Self::default() };
        let span = |(variable, start): (&Expr, usize)| {
            (variable.clone(), Span { shared: true, start, len: variable.shape().len() })
        };
        builder.shared.extend(starts(shared).map(span));
        let inputs = &signature.inputs;
        builder.sources.extend(starts(&inputs.data).map(|(variable, row)| (variable.clone(), Code::Load(row))));
        builder.sources.extend(inputs.normal.iter().map(|variable| (variable.clone(), Code::Normal)));
        builder.sources.extend(inputs.uniform.iter().map(|variable| (variable.clone(), Code::Uniform)));
        builder
    }

    fn add(&mut self, node: &Expr, recipe: Recipe, operands: &[Expr]) {
        let len = node.shape().len();
        let mut spans: Vec<Span> = operands.iter().map(|operand| self.done[operand]).collect();
        let span = match recipe {
            Recipe::Leaf => self.leaf(node),
            Recipe::View(start) => spans[0].part(start, len),
            Recipe::Join => {
                let (joined, mut offset) = (self.allocate(len), 0);
                for span in spans.into_iter().filter(|span| span.len > 0) {
                    self.push(Code::Elementwise(Elementwise::Copy), vec![span], joined.part(offset, span.len));
                    offset += span.len;
                }
                joined
            }
            Recipe::Kernel(code) => {
                let in_rows = match code {
                    Code::Product { .. } => 1..2,
                    Code::Elementwise(function)
                        if function == Elementwise::Copy || spans.iter().any(|span| !span.shared) =>
                    {
                        0..0
                    }
                    Code::Elementwise(_) => 0..1,
                    _ => 0..spans.len(),
                };
                in_rows.for_each(|operand| spans[operand] = self.in_rows(spans[operand]));
                self.emit(code, spans, len)
            }
            Recipe::General => {
                let (tape, spans) = tape_of(node, spans);
                self.emit(Code::General(Arc::new(tape)), spans, len)
            }
        };
        self.done.insert(node.clone(), span);
    }

    fn leaf(&mut self, node: &Expr) -> Span {
        let len = node.shape().len();
        if let Some(entries) = node.as_constant() {
            let start = self.first_constant + self.constants.len();
            self.constants.extend(entries.iter().map(|&entry| entry as f32));
            return Span { shared: true, start, len };
        }
        self.shared.get(node).copied().unwrap_or_else(|| self.emit(self.sources[node].clone(), Vec::new(), len))
    }

    fn add_if_ready(&mut self, (code, operands): &Sink) {
        if let Some(spans) = operands.iter().map(|operand| self.done.get(operand).copied()).collect::<Option<Vec<_>>>()
        {
            let spans = spans.into_iter().map(|span| self.in_rows(span)).collect();
            self.push(code.clone(), spans, Span { shared: false, start: 0, len: 0 });
        }
    }

    fn in_rows(&mut self, span: Span) -> Span {
        if span.shared { self.emit(Code::Elementwise(Elementwise::Copy), vec![span], span.len) } else { span }
    }

    fn emit(&mut self, code: Code, operands: Vec<Span>, len: usize) -> Span {
        let target = self.allocate(len);
        self.push(code, operands, target);
        target
    }

    fn push(&mut self, code: Code, operands: Vec<Span>, target: Span) {
        self.instructions.push(Instruction { code, operands, target });
    }

    fn allocate(&mut self, len: usize) -> Span {
        let span = Span { shared: false, start: self.allocations.last().map_or(0, |last| last.start + last.len), len };
        self.allocations.extend((len > 0).then_some(span));
        span
    }

    fn finish(self, hoisted: Hoisted) -> Program {
        let Self { mut instructions, allocations, constants, .. } = self;
        let scratch_rows = reuse_rows(&mut instructions, &allocations);
        let work = |instruction: &Instruction| match (&instruction.code, &instruction.operands[..]) {
            (Code::Product { .. }, [matrix, ..]) => matrix.len,
            (Code::TotalOuter(_), [a, b]) => a.len * b.len,
            _ => ROW_WORK * instruction.target.len,
        };
        Program { work: instructions.iter().map(work).sum(), instructions, scratch_rows, hoisted, constants }
    }
}

/// A tape for one node, and the spans of its inputs. Constants stay in the tape, where they may simplify it.
fn tape_of(node: &Expr, spans: Vec<Span>) -> (Tape<f32>, Vec<Span>) {
    let (mut uniform, mut varying, mut read) = (Vec::new(), Vec::new(), Vec::new());
    let mut operands = node.operands().to_vec();
    for (slot, operand) in operands.iter_mut().enumerate().filter(|(_, operand)| operand.as_constant().is_none()) {
        *operand = Expr::variable(&format!("operand#{slot}"), operand.shape());
        if spans[slot].shared { &mut uniform } else { &mut varying }.push(operand.clone());
        read.push(spans[slot]);
    }
    (Tape::compile(&uniform, &varying, &[node.with_operands(operands)]).expect("every operand is an input"), read)
}

/// Moves each allocation to the latest free rows of its size, which are likely in cache. Returns the rows in all.
fn reuse_rows(instructions: &mut [Instruction], allocations: &[Span]) -> usize {
    let owner = |span: &Span| {
        (!span.shared && span.len > 0).then(|| allocations.partition_point(|other| other.start <= span.start) - 1)
    };
    let mut last_use = vec![0; allocations.len()];
    for (position, instruction) in instructions.iter().enumerate() {
        instruction
            .operands
            .iter()
            .chain([&instruction.target])
            .filter_map(owner)
            .for_each(|id| last_use[id] = position);
    }
    let mut free: HashMap<usize, Vec<usize>> = HashMap::new();
    let (mut starts, mut rows) = (vec![None; allocations.len()], 0);
    for (position, instruction) in instructions.iter_mut().enumerate() {
        let mut expired = Vec::new();
        for span in instruction.operands.iter_mut().chain([&mut instruction.target]) {
            let Some(id) = owner(span) else {
                span.start *= usize::from(span.shared);
                continue;
            };
            let len = allocations[id].len;
            let start = *starts[id].get_or_insert_with(|| {
                free.entry(len).or_default().pop().unwrap_or_else(|| {
                    rows += len;
                    rows - len
                })
            });
            span.start = start + (span.start - allocations[id].start);
            if last_use[id] == position && !expired.contains(&(len, start)) {
                expired.push((len, start));
            }
        }
        expired.into_iter().for_each(|(len, start)| free.entry(len).or_default().push(start));
    }
    rows
}
