//! From a graph to scalar operations, split into those done once and those done for each lane.

use std::collections::HashMap;

use super::TapeError;
use super::program::{Bank, Code, Entries, Operand, Operation, Table};
use crate::transform::{fixed_position, rewrite};
use crate::{Binary, Expr, Op, Shape, components, topological};

/// Whole powers up to this one become products, each of which adds half an ulp of error.
const MAX_EXPANDED_POWER: f64 = 8.0;

/// Operations in single-assignment form: each result is named by the position of its operation.
pub(super) struct Lowered {
    pub constants: Vec<f64>,
    pub tables: Vec<Table>,
    pub prologue: Vec<Operation>,
    pub body: Vec<Operation>,
    pub outputs: Vec<Operand>,
}

pub(super) fn lower(uniform: &[Expr], varying: &[Expr], outputs: &[Expr]) -> Result<Lowered, TapeError> {
    outputs.iter().try_for_each(Expr::check)?;
    let program = Lowered { constants: vec![0.0], tables: vec![], prologue: vec![], body: vec![], outputs: vec![] };
    let mut lowering = Lowering { program, starts: HashMap::new(), tables: HashMap::new() };
    lowering.declare(uniform, |position| Operand::Shared(Bank::Uniform, position))?;
    lowering.declare(varying, Operand::Input)?;
    let scalars = rewrite(&components(outputs), cheaper_form);
    for node in topological(&scalars) {
        lowering.visit(node)?;
    }
    lowering.program.outputs = scalars.iter().map(|scalar| lowering.starts[scalar]).collect();
    Ok(lowering.program)
}

struct Lowering {
    program: Lowered,
    /// Where each scalar is, and the first entry of each constant and input.
    starts: HashMap<Expr, Operand>,
    /// The number of each table, and whether all lanes share it.
    tables: HashMap<Expr, (u32, bool)>,
}

impl Lowering {
    fn declare(&mut self, inputs: &[Expr], operand: fn(u32) -> Operand) -> Result<(), TapeError> {
        let mut position = 0;
        for input in inputs {
            let name = input.name().ok_or_else(|| TapeError::NotAVariable(input.to_string()))?;
            if self.starts.insert(input.clone(), operand(position)).is_some() {
                return Err(TapeError::RepeatedInput(name.into()));
            }
            let end = u32::try_from(input.shape().len()).ok().and_then(|len| position.checked_add(len));
            position = end.ok_or_else(|| TapeError::TooLarge(name.into()))?;
        }
        Ok(())
    }

    fn visit(&mut self, node: Expr) -> Result<(), TapeError> {
        let start = match (node.op(), node.operands()) {
            (Op::Variable(_), _) if self.starts.contains_key(&node) => return Ok(()),
            (Op::Variable(name), _) => return Err(TapeError::Unbound(name.to_string())),
            (Op::Concat | Op::Rows, _) => return Ok(()),
            (Op::Constant(entries), _) => {
                let start = self.program.constants.len();
                self.program.constants.extend_from_slice(entries);
                Operand::Shared(Bank::Constants, start as u32)
            }
            (Op::Unary(function), operands) => self.emit(Code::Unary(*function), operands, true),
            (Op::Binary(function), operands) => self.emit(Code::Binary(*function), operands, true),
            (Op::Select, operands) => self.emit(Code::Select, operands, true),
            (Op::Index, [table, indices @ ..]) => match fixed_position(table.shape(), indices) {
                Some(position) => self.entry(table, position),
                None => {
                    let (table, is_shared) = self.table(table);
                    self.emit(Code::Gather(table), indices, is_shared)
                }
            },
            (Op::Locate, [x, knots]) => {
                let (table, is_shared) = self.table(knots);
                self.emit(Code::Locate(table), std::slice::from_ref(x), is_shared)
            }
            (op, _) => unreachable!("components leave no {op:?}"),
        };
        self.starts.insert(node, start);
        Ok(())
    }

    fn emit(&mut self, code: Code, arguments: &[Expr], may_be_shared: bool) -> Operand {
        let operands = std::array::from_fn(|slot| arguments.get(slot).map_or(Operand::UNUSED, |x| self.starts[x]));
        let Lowered { prologue, body, .. } = &mut self.program;
        if may_be_shared && operands.iter().all(|operand| operand.is_shared()) {
            prologue.push(Operation { code, operands });
            Operand::Shared(Bank::Prologue, prologue.len() as u32 - 1)
        } else {
            body.push(Operation { code, operands });
            Operand::Register(body.len() as u32 - 1)
        }
    }

    fn entry(&self, table: &Expr, position: usize) -> Operand {
        match self.starts.get(table) {
            Some(&Operand::Shared(bank, start)) => Operand::Shared(bank, start + position as u32),
            Some(&Operand::Input(start)) => Operand::Input(start + position as u32),
            Some(&scalar) => scalar,
            None => {
                let size = table.operands()[0].shape().len();
                self.entry(&table.operands()[position / size], position % size)
            }
        }
    }

    fn table(&mut self, node: &Expr) -> (u32, bool) {
        if let Some(&known) = self.tables.get(node) {
            return known;
        }
        let entries = match self.starts.get(node) {
            Some(&Operand::Shared(bank, start)) => Entries::Shared(bank, start as usize),
            _ => Entries::Listed((0..node.shape().len()).map(|position| self.entry(node, position)).collect()),
        };
        let table = Table { shape: node.shape(), entries };
        let known = (self.program.tables.len() as u32, table.listed().iter().all(|entry| entry.is_shared()));
        self.program.tables.push(table);
        self.tables.insert(node.clone(), known);
        known
    }
}

/// Strength reduction of powers and of exact divisions.
fn cheaper_form(node: &Expr) -> Option<Expr> {
    let (Op::Binary(function), [x, constant], Shape::Scalar) = (node.op(), node.operands(), node.shape()) else {
        return None;
    };
    let constant = constant.as_scalar()?;
    match function {
        Binary::Div => {
            let is_power_of_two = constant.to_bits() << 12 == 0 && (1e-30..1e30).contains(&constant.abs());
            is_power_of_two.then(|| x * constant.recip())
        }
        Binary::Pow => {
            let size = constant.abs();
            let power = match size {
                0.5 => x.sqrt(),
                1.5 => x * x.sqrt(),
                1.0..=MAX_EXPANDED_POWER if size.fract() == 0.0 => whole_power(x, size as u32),
                _ => return None,
            };
            Some(if constant < 0.0 { 1.0 / power } else { power })
        }
        _ => None,
    }
}

fn whole_power(x: &Expr, exponent: u32) -> Expr {
    if exponent == 1 {
        return x.clone();
    }
    let root = whole_power(x, exponent / 2);
    if exponent.is_multiple_of(2) { &root * &root } else { &root * &root * x }
}
