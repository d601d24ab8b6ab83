//! Expressions as plain data.

use std::collections::HashMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Expr, MAX_TOTAL_ENTRIES, Op, Shape, topological};

/// Expressions that serialise together, so that what they share is written once. Reading checks every shape.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exprs(pub Vec<Expr>);

/// Each node is an operation, its shape and the places of its operands, which come before it.
#[derive(Serialize, Deserialize)]
struct Listing {
    nodes: Vec<(Op, Shape, Vec<usize>)>,
    roots: Vec<usize>,
}

impl Serialize for Exprs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let order = topological(&self.0);
        let place: HashMap<&Expr, usize> = order.iter().zip(0..).collect();
        let places = |exprs: &[Expr]| exprs.iter().map(|expr| place[expr]).collect();
        let nodes = order.iter().map(|node| (node.op().clone(), node.shape(), places(node.operands()))).collect();
        Listing { nodes, roots: places(&self.0) }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Exprs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Listing::deserialize(deserializer)?.build().ok_or_else(|| D::Error::custom("an expression is malformed"))
    }
}

impl Listing {
    fn build(self) -> Option<Exprs> {
        let pick = |built: &[Expr], places: &[usize]| -> Option<Vec<Expr>> {
            places.iter().map(|&place| built.get(place).cloned()).collect()
        };
        let (mut built, mut room) = (Vec::new(), MAX_TOTAL_ENTRIES);
        for (op, shape, operands) in self.nodes {
            room = room.checked_sub(shape.len())?;
            let operands = pick(&built, &operands)?;
            let shapes: Vec<_> = operands.iter().map(Expr::shape).collect();
            let node = match op {
                Op::Constant(entries) => Expr::constant(shape, entries.to_vec()),
                Op::Variable(name) => Expr::variable(&name, shape),
                op if op.result_shape(&shapes) == Ok(shape) => Expr::apply(op, operands),
                _ => return None,
            };
            built.push(node.check().ok().map(|()| node)?);
        }
        pick(&built, &self.roots).map(Exprs)
    }
}
