//! Losses of the kinds that solvers state, with every operation of the language among them.

use retrograde_expr::{Expr, Shape};
use retrograde_neural::{Activation, Architecture, Inputs, Slot};

pub const SIZE: usize = 3;

pub struct Case {
    pub name: String,
    pub trained: Vec<Slot>,
    pub inputs: Inputs,
    pub loss: Expr,
}

pub fn all() -> Vec<Case> {
    let [x, dw] = ["x", "dw"].map(|name| Expr::variable(name, Shape::Vector(SIZE)));
    let dt = Expr::variable("dt", Shape::Scalar);
    let slot = |name, outputs, activation| Slot::new(name, &Architecture::new(SIZE, &[7, 5], outputs, activation));
    let later = slot("later", 1 + SIZE, Activation::Tanh);
    let continuation = |next: &Expr| later.outputs(next, 0..1).sum();
    let case = |name: &str, trained: &[&Slot], loss: Expr| Case {
        name: name.into(),
        trained: trained.iter().copied().cloned().collect(),
        inputs: Inputs {
            networks: vec![later.clone()],
            settings: vec![dt.clone()],
            data: vec![x.clone(), dw.clone()],
            ..Inputs::default()
        },
        loss,
    };
    let next = &x + dt.sqrt() * &dw;
    let residual = |y: &Expr, z: &Expr| (y - (y * z.sum()).sin() * &dt + z.dot(&dw) - continuation(&next)).pow(2.0);
    let mut cases = Vec::new();

    for activation in [Activation::Tanh, Activation::Elu, Activation::Relu, Activation::Sine] {
        let both = slot("both", 1 + SIZE, activation);
        let output = both.apply(&x);
        cases.push(case(
            &format!("dbdp1 {activation:?}"),
            &[&both],
            residual(&output.entry(0), &output.slice(1, 1 + SIZE)),
        ));
    }

    let value =
        Slot::new("value", &Architecture { shortcut: true, ..Architecture::new(SIZE, &[9], 1, Activation::Tanh) });
    let y = value.apply(&x).sum();
    cases.push(case("dbdp2", &[&value], residual(&y, &y.gradient(std::slice::from_ref(&x))[0])));

    let (start, policy) = (Slot::new("start", &Architecture::constant(1)), slot("policy", SIZE, Activation::Tanh));
    let gains = policy.apply(&x).dot(&dw) + policy.apply(&next).dot(&x);
    cases.push(case("deep bsde", &[&start, &policy], (start.value().sum() + gains - next.dot(&next)).pow(2.0)));

    let control = policy.apply(&x);
    let moved: Vec<Expr> = (0..SIZE).map(|k| x.entry(k) + control.entry(k).clamp(-0.5, 0.5) * dw.entry(0)).collect();
    cases.push(case("control", &[&policy], control.dot(&control) * &dt + continuation(&Expr::concat(&moved))));

    let weights = (&control - control.max_entry()).exp();
    cases.push(case("softmax", &[&policy], weights.dot(&dw) / weights.sum() + control.min_entry().abs()));

    let (a, b) = (control.entry(0), control.entry(1));
    let guarded = a.greater(0.1).select(a.log() * a.sqrt() + b.abs().pow(&a), &b / (1.0 + &a * &a));
    let logic = a.less(&b).and(b.not_equal(0.0)).or(x.entry(0).less_equal(0.0).not()) * (&a + x.entry(1).floor());
    let rest = a.normcdf() + b.cos().pow(3.0) + (&a + 5.0).modulo(2.0) * x.entry(2).ceil() + (&b - 3.0).pow(-1.0);
    cases.push(case("branches", &[&policy], guarded + logic + rest));

    let knots = Expr::vector(vec![-1.0, 0.0, 0.5, 2.0]);
    let table = a.interp(&knots, vec![3.0, 1.0, 2.0, -1.0]) + b.interp(knots.slice(0, SIZE), &control);
    let matrix = Expr::matrix(2, SIZE, vec![1.0, -2.0, 0.5, 0.0, 3.0, 1.0]);
    let chosen = x.entry(0).greater(0.0);
    let mixed = matrix.at(&chosen).dot(&control) + matrix.matvec(&control).prod() + matrix.at2(&chosen, 1.0) * &b;
    let square = Expr::rows(&[control.clone(), x.clone()]).matvec(control.cumsum()).sum() + control.outer(&dw).sum();
    cases.push(case("tables", &[&policy], table + mixed + square + control.at(vec![2.0, 0.0]).dot(x.slice(0, 2))));
    cases
}
