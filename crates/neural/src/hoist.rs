//! Takes out of a graph what is the same in every lane and at every iteration.

use std::collections::HashSet;

use retrograde_expr::{Expr, Op, Tape, substitute, topological};

/// The subexpressions that depend only on fixed variables, worked out once on the host.
pub(crate) struct Hoisted {
    /// The fixed variables, then one for each subexpression.
    pub variables: Vec<Expr>,
    tape: Tape<f64>,
}

impl Hoisted {
    /// Also returns `roots` with a variable in place of each such subexpression.
    pub fn from(roots: &[Expr], fixed: &[Expr]) -> (Self, Vec<Expr>) {
        let order = topological(roots);
        let mut settled: HashSet<&Expr> = fixed.iter().collect();
        for node in order.iter().filter(|node| node.name().is_none()) {
            if node.operands().iter().all(|operand| settled.contains(operand)) {
                settled.insert(node);
            }
        }
        let mut seen = HashSet::new();
        let needed = order.iter().filter(|node| !settled.contains(node)).flat_map(Expr::operands).chain(roots);
        let is_computed = |node: &Expr| !matches!(node.op(), Op::Constant(_) | Op::Variable(_));
        let parts: Vec<Expr> =
            needed.filter(|&node| settled.contains(node) && is_computed(node) && seen.insert(node)).cloned().collect();
        let variable = |(index, part): (usize, &Expr)| Expr::variable(&format!("hoisted#{index}"), part.shape());
        let variables: Vec<Expr> = parts.iter().enumerate().map(variable).collect();
        let tape = Tape::compile(fixed, &[], &parts).expect("the signature was checked");
        let roots = substitute(roots, &parts.into_iter().zip(variables.clone()).collect::<Vec<_>>());
        (Self { variables: [fixed, &variables].concat(), tape }, roots)
    }

    /// The entries of [`Hoisted::variables`], given those of the fixed variables.
    pub fn values(&self, fixed: &[f64]) -> Vec<f32> {
        let mut parts = vec![0.0; self.tape.output_rows()];
        self.tape.run(1, fixed, &[], &mut [&mut parts]);
        fixed.iter().chain(&parts).map(|&value| value as f32).collect()
    }
}
