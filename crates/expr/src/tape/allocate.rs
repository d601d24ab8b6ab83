//! From single-assignment operations to instructions on as few registers as their order allows.

use super::program::{Code, Entries, Instruction, Operand, Operation, Table, Target};
use crate::Binary;

/// The instructions and their number of registers. The entries of `tables` are renamed to match.
pub(super) fn allocate(body: Vec<Operation>, outputs: &[Operand], tables: &mut [Table]) -> (Vec<Instruction>, usize) {
    let mut uses = vec![0_usize; body.len()];
    let reads = body.iter().flat_map(|operation| &operation.operands).chain(tables.iter().flat_map(Table::listed));
    results(reads.chain(outputs)).for_each(|result| uses[result] += 1);
    let body = fuse_products(body, &uses);
    let expiring = expiring_results(&body, tables);

    let mut instructions = Vec::new();
    let copy = |source, row| {
        let operation = Operation { code: Code::Copy, operands: [source, Operand::UNUSED, Operand::UNUSED] };
        Instruction { operation, target: Target::Output(row) }
    };
    let mut output_rows = vec![Vec::new(); body.len()];
    for (row, &output) in (0..).zip(outputs) {
        match output {
            Operand::Register(result) => output_rows[result as usize].push(row),
            _ => instructions.push(copy(output, row)),
        }
    }

    let mut register_of = vec![None; body.len()];
    let (mut free, mut registers) = (Vec::new(), 0);
    for (result, operation) in body.into_iter().enumerate() {
        let Some(mut operation) = operation else { continue };
        rename(&mut operation.operands, &register_of);
        if let (&[row], 1) = (&output_rows[result][..], uses[result]) {
            instructions.push(Instruction { operation, target: Target::Output(row) });
        } else {
            let register = free.pop().unwrap_or(registers);
            registers = registers.max(register + 1);
            register_of[result] = Some(register);
            instructions.push(Instruction { operation, target: Target::Register(register) });
            instructions.extend(output_rows[result].iter().map(|&row| copy(Operand::Register(register), row)));
        }
        free.extend(expiring[result].iter().filter_map(|&expired| register_of[expired]));
    }
    for table in tables {
        if let Entries::Listed(entries) = &mut table.entries {
            rename(entries, &register_of);
        }
    }
    (instructions, registers as usize)
}

fn results<'a>(operands: impl IntoIterator<Item = &'a Operand>) -> impl Iterator<Item = usize> {
    operands.into_iter().filter_map(|operand| match operand {
        Operand::Register(result) => Some(*result as usize),
        _ => None,
    })
}

fn rename(operands: &mut [Operand], register_of: &[Option<u32>]) {
    for operand in operands {
        if let Operand::Register(result) = operand {
            *result = register_of[*result as usize].expect("a result that is read has a register");
        }
    }
}

/// Moves each product that only a sum or a difference uses into it, leaving a gap.
fn fuse_products(body: Vec<Operation>, uses: &[usize]) -> Vec<Option<Operation>> {
    let mut fused: Vec<Option<Operation>> = Vec::with_capacity(body.len());
    for operation in body {
        let [left, right, _] = operation.operands;
        let candidates: &[_] = match operation.code {
            Code::Binary(Binary::Add) => &[(right, left, Code::MulAdd), (left, right, Code::MulAdd)],
            Code::Binary(Binary::Sub) => &[(right, left, Code::SubMul), (left, right, Code::MulSub)],
            _ => &[],
        };
        let combined = candidates.iter().find_map(|&(product, other, code)| {
            let result = results([&product]).find(|&result| uses[result] == 1)?;
            let [a, b, _] = fused[result].take_if(|product| product.code == Code::Binary(Binary::Mul))?.operands;
            Some(Operation { code, operands: if a.is_shared() { [b, a, other] } else { [a, b, other] } })
        });
        fused.push(combined.or(Some(operation)));
    }
    fused
}

/// For each operation, the results that nothing after it reads.
fn expiring_results(body: &[Option<Operation>], tables: &[Table]) -> Vec<Vec<usize>> {
    let mut is_read_later = vec![false; body.len()];
    let mut table_is_read_later = vec![false; tables.len()];
    let mut expiring = vec![Vec::new(); body.len()];
    for (position, operation) in body.iter().enumerate().rev() {
        let Some(operation) = operation else { continue };
        let table = operation.code.table().filter(|&table| !std::mem::replace(&mut table_is_read_later[table], true));
        let entries = table.map_or(&[][..], |table| tables[table].listed());
        for result in results(operation.operands.iter().chain(entries)).chain([position]) {
            if !std::mem::replace(&mut is_read_later[result], true) {
                expiring[position].push(result);
            }
        }
    }
    expiring
}
