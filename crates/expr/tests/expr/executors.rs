//! Every way to compute an expression, behind one signature.

use retrograde_expr::{Expr, Real, Shape, Tape, evaluate, parse, substitute};

pub type Bindings = [(Expr, Vec<f64>)];

pub struct Executor {
    pub name: &'static str,
    pub epsilon: f64,
    pub run: fn(&Expr, &Bindings) -> Vec<f64>,
}

const DOUBLE: f64 = f64::EPSILON;
const SINGLE: f64 = f32::EPSILON as f64;

pub const EXECUTORS: &[Executor] = &[
    Executor { name: "reference", epsilon: DOUBLE, run: |expr, bindings| evaluate(expr, bindings).unwrap() },
    Executor { name: "folding", epsilon: DOUBLE, run: folded },
    Executor { name: "components", epsilon: DOUBLE, run: by_components },
    Executor { name: "f64 varying", epsilon: DOUBLE, run: |expr, bindings| on_tape::<f64>(expr, bindings, |_| false) },
    Executor { name: "f64 uniform", epsilon: DOUBLE, run: |expr, bindings| on_tape::<f64>(expr, bindings, |_| true) },
    Executor {
        name: "f64 even",
        epsilon: DOUBLE,
        run: |expr, bindings| on_tape::<f64>(expr, bindings, |k| k % 2 == 0),
    },
    Executor { name: "f64 odd", epsilon: DOUBLE, run: |expr, bindings| on_tape::<f64>(expr, bindings, |k| k % 2 == 1) },
    Executor { name: "f32 varying", epsilon: SINGLE, run: |expr, bindings| on_tape::<f32>(expr, bindings, |_| false) },
    Executor { name: "f32 odd", epsilon: SINGLE, run: |expr, bindings| on_tape::<f32>(expr, bindings, |k| k % 2 == 1) },
];

fn folded(expr: &Expr, bindings: &Bindings) -> Vec<f64> {
    let constants: Vec<_> = bindings
        .iter()
        .map(|(input, entries)| (input.clone(), Expr::constant(input.shape(), entries.clone())))
        .collect();
    substitute(std::slice::from_ref(expr), &constants)[0].as_constant().unwrap().to_vec()
}

fn by_components(expr: &Expr, bindings: &Bindings) -> Vec<f64> {
    expr.components().iter().map(|component| evaluate(component, bindings).unwrap()[0]).collect()
}

fn on_tape<T: Real>(expr: &Expr, bindings: &Bindings, is_uniform: fn(usize) -> bool) -> Vec<f64> {
    // Enough for the unrolled loop, the short one and the scalar remainder.
    const LANES: usize = 91;
    let (mut inputs, mut values) = ([vec![], vec![]], [vec![], vec![]]);
    for (k, (input, entries)) in bindings.iter().enumerate() {
        let (side, copies) = if is_uniform(k) { (0, 1) } else { (1, LANES) };
        inputs[side].push(input.clone());
        values[side].extend(entries.iter().flat_map(|&entry| vec![T::from_f64(entry); copies]));
    }
    let tape = Tape::<T>::compile(&inputs[0], &inputs[1], std::slice::from_ref(expr)).unwrap();
    let mut outputs = vec![T::ZERO; expr.shape().len() * LANES];
    tape.run(LANES, &values[0], &[&values[1]], &mut [&mut outputs]);
    let common = |row: &[T]| {
        assert!(row.iter().all(|lane| close(lane.to_f64(), row[0].to_f64(), 0.0)), "lanes differ in {expr}");
        row[0].to_f64()
    };
    outputs.chunks(LANES).map(common).collect()
}

pub fn close(a: f64, b: f64, tolerance: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan()) || (b.is_finite() && (a - b).abs() <= tolerance * b.abs().max(1.0))
}

pub fn all_close(a: &[f64], b: &[f64], tolerance: f64) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| close(a, b, tolerance))
}

pub fn bind(name: &str, shape: Shape, entries: &[f64]) -> (Expr, Vec<f64>) {
    (Expr::variable(name, shape), entries.to_vec())
}

/// The variables that the written-out cases use.
pub fn bindings() -> Vec<(Expr, Vec<f64>)> {
    vec![
        bind("x", Shape::Scalar, &[2.0]),
        bind("y", Shape::Scalar, &[-3.0]),
        bind("zero", Shape::Scalar, &[0.0]),
        bind("nan", Shape::Scalar, &[f64::NAN]),
        bind("i", Shape::Scalar, &[1.0]),
        bind("v", Shape::Vector(3), &[1.0, 2.0, 4.0]),
        bind("w", Shape::Vector(3), &[10.0, 30.0, 20.0]),
        bind("gap", Shape::Vector(3), &[5.0, 6.0, f64::NAN]),
        bind("M", Shape::Matrix(2, 3), &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
    ]
}

pub fn scope() -> Vec<Expr> {
    bindings().into_iter().map(|(variable, _)| variable).collect()
}

pub fn read(text: &str) -> Expr {
    parse(text, &mut scope()).unwrap_or_else(|error| panic!("{text}: {error}"))
}

#[track_caller]
pub fn assert_everywhere(expr: &Expr, expected: &[f64]) {
    for executor in EXECUTORS {
        let found = (executor.run)(expr, &bindings());
        let name = executor.name;
        assert!(all_close(&found, expected, 8.0 * executor.epsilon), "{name}: {expr} is {found:?}, not {expected:?}");
    }
}
