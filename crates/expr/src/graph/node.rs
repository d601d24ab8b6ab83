//! Nodes, and the interner that makes equal subexpressions one.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};

use crate::{Op, Shape, ShapeError};

/// An immutable expression. Cloning and comparing take constant time: equal expressions are the same node.
///
/// Operators never fail. A shape error gives a poisoned expression, which [`Expr::check`] reports.
#[derive(Clone)]
pub struct Expr(Arc<Node>);

struct Node {
    op: Op,
    shape: Shape,
    operands: Vec<Expr>,
    /// A hash of the structure, so that nothing depends on addresses or on the order of creation.
    fingerprint: u64,
}

impl Expr {
    /// The shape of the value.
    pub fn shape(&self) -> Shape {
        self.0.shape
    }

    /// The operation at the root.
    pub fn op(&self) -> &Op {
        &self.0.op
    }

    /// The operands of the root.
    pub fn operands(&self) -> &[Expr] {
        &self.0.operands
    }

    /// The entries, if this is a constant.
    pub fn as_constant(&self) -> Option<&[f64]> {
        match self.op() {
            Op::Constant(entries) => Some(entries),
            _ => None,
        }
    }

    /// The number, if this is a scalar constant.
    pub fn as_scalar(&self) -> Option<f64> {
        self.as_constant().filter(|_| self.shape() == Shape::Scalar).map(|entries| entries[0])
    }

    /// The name, if this is a variable.
    pub fn name(&self) -> Option<&str> {
        match self.op() {
            Op::Variable(name) => Some(name),
            _ => None,
        }
    }

    /// Reports the first shape error made in building this expression.
    pub fn check(&self) -> Result<(), ShapeError> {
        match self.op() {
            Op::Invalid(error) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// The one node with this content, neither checked nor simplified.
    pub(crate) fn intern(op: Op, shape: Shape, operands: Vec<Expr>) -> Expr {
        static INTERNER: LazyLock<Mutex<Interner>> = LazyLock::new(Mutex::default);
        let fingerprint = fingerprint(&op, shape, &operands);
        let node = Node { op, shape, operands, fingerprint };
        Expr(INTERNER.lock().unwrap_or_else(PoisonError::into_inner).share(node))
    }
}

fn fingerprint(op: &Op, shape: Shape, operands: &[Expr]) -> u64 {
    let mut hasher = DefaultHasher::new();
    (std::mem::discriminant(op), shape, operands).hash(&mut hasher);
    match op {
        Op::Constant(entries) => entries.iter().for_each(|entry| hasher.write_u64(entry.to_bits())),
        Op::Variable(name) => name.hash(&mut hasher),
        Op::Invalid(error) => error.hash(&mut hasher),
        Op::Unary(function) => function.hash(&mut hasher),
        Op::Binary(function) => function.hash(&mut hasher),
        Op::Reduce(reduction) => reduction.hash(&mut hasher),
        _ => {}
    }
    hasher.finish()
}

impl Node {
    fn has_same_content(&self, other: &Node) -> bool {
        let same_op = match (&self.op, &other.op) {
            (Op::Constant(a), Op::Constant(b)) => a.iter().map(|x| x.to_bits()).eq(b.iter().map(|x| x.to_bits())),
            (a, b) => a == b,
        };
        same_op && self.shape == other.shape && self.operands == other.operands
    }
}

/// Dead entries are swept here, not on drop, so that dropping a node never takes the lock.
#[derive(Default)]
struct Interner {
    nodes: HashMap<u64, Vec<Weak<Node>>>,
    sweep_at: usize,
}

impl Interner {
    fn share(&mut self, node: Node) -> Arc<Node> {
        if self.nodes.len() >= self.sweep_at {
            self.nodes.retain(|_, bucket| bucket.iter().any(|weak| weak.strong_count() > 0));
            self.sweep_at = 2 * self.nodes.len() + 1024;
            self.nodes.shrink_to(self.sweep_at);
        }
        let bucket = self.nodes.entry(node.fingerprint).or_default();
        if let Some(existing) = bucket.iter().filter_map(Weak::upgrade).find(|other| other.has_same_content(&node)) {
            return existing;
        }
        let node = Arc::new(node);
        bucket.retain(|weak| weak.strong_count() > 0);
        bucket.push(Arc::downgrade(&node));
        node
    }
}

impl Drop for Node {
    // A loop, because the recursive default would overflow the stack on a long chain.
    fn drop(&mut self) {
        let mut pending = std::mem::take(&mut self.operands);
        while let Some(operand) = pending.pop() {
            if let Some(mut node) = Arc::into_inner(operand.0) {
                pending.append(&mut node.operands);
            }
        }
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.fingerprint);
    }
}
