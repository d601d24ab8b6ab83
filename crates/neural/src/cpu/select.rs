//! Instruction selection: which kernel computes a node, taking in those of its operands that nothing else needs.

use std::collections::{HashMap, HashSet};

use retrograde_expr::{Binary, Expr, Op, Reduction};

use super::program::{Code, Elementwise};
use crate::inputs::run_start;

/// How a node gets its value.
pub(super) enum Recipe {
    /// It is a variable or a constant.
    Leaf,
    /// It is entries of its operand, from this one on.
    View(usize),
    /// It is its operands end to end.
    Join,
    Kernel(Code),
    /// It is left to a tape.
    General,
}

pub(super) struct Selector<'a> {
    pub uses: HashMap<&'a Expr, usize>,
    /// The variables that all lanes share.
    pub shared: HashSet<&'a Expr>,
}

impl Selector<'_> {
    /// The recipe for `node` and the operands that it reads.
    pub fn select(&self, node: &Expr) -> (Recipe, Vec<Expr>) {
        let operands = node.operands();
        let plain = |function| Some(elementwise(function, operands));
        let chosen = self.fused(node).or_else(|| match (node.op(), operands) {
            (Op::Constant(_) | Op::Variable(_), _) => Some((Recipe::Leaf, Vec::new())),
            (Op::Unary(function), _) => plain(Elementwise::Unary(*function)),
            (Op::Binary(function), _) => plain(Elementwise::Binary(*function)),
            (Op::Select, _) => plain(Elementwise::Select),
            (Op::Broadcast(_), _) => plain(Elementwise::Copy),
            (Op::Reduce(Reduction::Sum), _) => Some((Recipe::Kernel(Code::Sum), operands.to_vec())),
            (Op::Concat | Op::Rows, _) => Some((Recipe::Join, operands.to_vec())),
            (Op::Index, [table, index]) => Some((Recipe::View(run_start(table.shape(), index)?), vec![table.clone()])),
            (&Op::Scatter(shape), [values, index]) => {
                let before = run_start(shape, index)?;
                let zeros = |len| Expr::vector(vec![0.0; len]);
                Some((
                    Recipe::Join,
                    vec![zeros(before), values.clone(), zeros(shape.len() - before - values.shape().len())],
                ))
            }
            _ => self.product(node, None),
        });
        chosen.unwrap_or_else(|| (Recipe::General, operands.to_vec()))
    }

    fn fused(&self, node: &Expr) -> Option<(Recipe, Vec<Expr>)> {
        let either_way = |a, b| [(a, b), (b, a)].into_iter();
        match (node.op(), node.operands()) {
            (Op::Binary(Binary::Add), [a, b]) => either_way(a, b).find_map(|(term, addend): (&Expr, &Expr)| {
                if let Some([x, y]) = self.private(term, Binary::Mul) {
                    return Some(elementwise(Elementwise::MulAdd, &[x.clone(), y.clone(), addend.clone()]));
                }
                self.product(term, Some(addend)).filter(|_| self.uses[term] == 1 && addend.shape() == node.shape())
            }),
            (Op::Binary(Binary::Mul), [a, b]) => {
                let [x, y] = self.private(a, Binary::Sub)?;
                Some(elementwise(Elementwise::SubMul, &[x.clone(), y.clone(), b.clone()]))
            }
            (Op::Binary(Binary::StrongMul), [adjoint, slope]) => {
                let [one, square] = operands_of(slope, Binary::Sub)?;
                let [y, same] = operands_of(square, Binary::Mul)?;
                (one.as_scalar() == Some(1.0) && y == same)
                    .then(|| elementwise(Elementwise::TanhSlope, &[adjoint.clone(), y.clone()]))
            }
            (Op::Reduce(Reduction::Sum), [terms]) => {
                let factors = self.private(terms, Binary::Mul)?;
                (factors[0].shape() == factors[1].shape()).then(|| (Recipe::Kernel(Code::Sum), factors.to_vec()))
            }
            _ => None,
        }
    }

    /// The operands of `node`, if it applies `function` and has one reader.
    fn private<'e>(&self, node: &'e Expr, function: Binary) -> Option<&'e [Expr; 2]> {
        operands_of(node, function).filter(|_| self.uses[node] == 1)
    }

    fn product(&self, node: &Expr, addend: Option<&Expr>) -> Option<(Recipe, Vec<Expr>)> {
        let (matrix, x, transposed) = match (node.op(), node.operands()) {
            (Op::MatVec, [matrix, x]) => (matrix, x, false),
            (Op::VecMat, [x, matrix]) => (matrix, x, true),
            _ => return None,
        };
        let operands = [matrix, x].into_iter().chain(addend).cloned().collect();
        self.is_shared(matrix).then_some((Recipe::Kernel(Code::Product { transposed }), operands))
    }

    fn is_shared(&self, node: &Expr) -> bool {
        self.shared.contains(node) || node.as_constant().is_some()
    }
}

fn operands_of(node: &Expr, function: Binary) -> Option<&[Expr; 2]> {
    node.operands().try_into().ok().filter(|_| node.op() == &Op::Binary(function))
}

/// A scalar goes with every row by itself, so it need not be broadcast first.
fn elementwise(function: Elementwise, operands: &[Expr]) -> (Recipe, Vec<Expr>) {
    let unspread = |x: &Expr| if let Op::Broadcast(_) = x.op() { x.operands()[0].clone() } else { x.clone() };
    (Recipe::Kernel(Code::Elementwise(function)), operands.iter().map(unspread).collect())
}
