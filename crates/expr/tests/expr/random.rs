//! Properties of random graphs.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use retrograde_expr::{Binary, Expr, Op, Shape, Unary, evaluate, explain_nan, parse, topological};

use crate::executors::{Bindings, EXECUTORS, all_close, bind, close};
use crate::operations::{BINARY, UNARY};

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

fn inputs(entries: &[f64]) -> Vec<(Expr, Vec<f64>)> {
    vec![
        bind("x", Shape::Scalar, &entries[..1]),
        bind("y", Shape::Scalar, &entries[1..2]),
        bind("u", Shape::Vector(3), &entries[2..5]),
        bind("v", Shape::Vector(3), &entries[5..8]),
        bind("M", Shape::Matrix(3, 3), &entries[8..]),
    ]
}

/// Each step builds on earlier nodes, so that many are shared. Steps whose shapes do not fit are dropped.
fn grow(steps: &[[usize; 4]], bindings: &Bindings) -> Expr {
    let mut nodes = vec![Expr::scalar(0.0), Expr::scalar(2.0), Expr::vector(vec![-1.0, 0.0, 1.5])];
    nodes.extend(bindings.iter().map(|(variable, _)| variable.clone()));
    let knots = nodes[2].clone();
    for &[kind, first, second, third] in steps {
        let [a, b, c] = [first % 4, second, third].map(|back| &nodes[nodes.len() - 1 - back % nodes.len()]);
        let index = |x: &Expr| x.floor().modulo(3.0);
        let node = match kind % 32 {
            0..5 => a.unary(UNARY[third % UNARY.len()]),
            5..10 => a.binary(BINARY[third % BINARY.len()], b),
            10 => a * b + c,
            11 => c - a * b,
            12 => b.less(c).select(a, c),
            13 => a.sum(),
            14 => a.prod(),
            15 => a.max_entry() - b.min_entry(),
            16 => a.cumsum(),
            17 => a.at(index(b)),
            18 => b.at(a.floor()),
            19 => a.at2(index(b), index(c)),
            20 => a.at((third % 3) as f64),
            21 => Expr::concat(&[a.slice(1, 3), b.mean()]),
            22 => Expr::rows(&[a.clone(), b.broadcast(Shape::Vector(3)), a.sin()]),
            23 => a.matvec(b),
            24 => b.matvec(a),
            25 => a.vecmat(b),
            26 => a.outer(b),
            27 => a.interp(&knots, b),
            28 => b.interp(a.exp().cumsum(), c),
            29 => a.lookup(&knots, b),
            30 => a.interp2(b, &knots, &knots, c),
            _ => a.pow([2.0, 3.0, -1.0, 0.5, -1.5][third % 5]),
        };
        nodes.extend(node.check().is_ok().then_some(node));
    }
    nodes.pop().unwrap()
}

fn graphs() -> impl Strategy<Value = (Expr, Vec<(Expr, Vec<f64>)>)> {
    let steps = prop::collection::vec(prop::array::uniform4(0..960_usize), 1..30);
    (steps, prop::collection::vec(-2.0..2.0, 17)).prop_map(|(steps, entries)| {
        let bindings = inputs(&entries);
        (grow(&steps, &bindings), bindings)
    })
}

/// Whether rounding, or the sign of a zero, could change a value by much: something is huge or almost at a jump.
fn is_delicate(expr: &Expr, bindings: &Bindings, margin: f64) -> bool {
    let any = |expr: Expr, holds: &dyn Fn(f64) -> bool| evaluate(&expr, bindings).unwrap().into_iter().any(holds);
    let near_zero = |expr: Expr| expr.as_constant().is_none() && any(expr, &|x| x.abs() < margin);
    let near_whole = |expr: Expr| any(expr, &|x| (x - x.round()).abs() < margin);
    topological(std::slice::from_ref(expr)).into_iter().any(|node| {
        let is_at_jump = match (node.op(), node.operands()) {
            (Op::Unary(Unary::Floor | Unary::Ceil), [x]) => near_whole(x.clone()),
            (Op::Unary(Unary::Sqrt | Unary::Log | Unary::Not), [x]) => near_zero(x.clone()),
            (Op::Binary(Binary::Mod), [a, b]) => a.op() != &Op::Unary(Unary::Floor) && near_whole(a / b),
            (Op::Binary(Binary::Pow), [a, b]) if b.as_constant().is_none() => any(a.clone(), &|x| x < margin),
            (Op::Binary(Binary::Pow), [a, _]) => near_zero(a.clone()),
            (Op::Binary(_), [a, b]) => node.op().is_condition() && near_zero(a - b),
            _ => false,
        };
        is_at_jump || any(node, &|x| x.abs() > 0.1 / margin)
    })
}

/// Compares with central differences wherever two step sizes agree, which they do not at a kink.
fn check_gradient(scalar: &Expr, bindings: &Bindings) -> Result<(), TestCaseError> {
    let wrt: Vec<Expr> = bindings.iter().map(|(variable, _)| variable.clone()).collect();
    for (input, gradient) in scalar.gradient(&wrt).iter().enumerate() {
        prop_assert_eq!(gradient.shape(), wrt[input].shape());
        for (entry, slope) in evaluate(gradient, bindings).unwrap().into_iter().enumerate() {
            let shifted = |step: f64| {
                let mut bindings = bindings.to_vec();
                bindings[input].1[entry] += step;
                evaluate(scalar, &bindings).unwrap()[0]
            };
            let [coarse, fine] = [1e-5, 1e-6].map(|step| (shifted(step) - shifted(-step)) / (2.0 * step));
            if fine.is_finite() && close(coarse, fine, 1e-6) {
                prop_assert!(close(slope, fine, 1e-4), "{:?}[{entry}] in {scalar}: {slope} or {fine}", wrt[input]);
            }
        }
    }
    Ok(())
}

fn weighted_sum(expr: &Expr) -> Expr {
    expr.dot(Expr::constant(expr.shape(), (0..expr.shape().len()).map(|k| (k as f64).cos()).collect()))
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn executors_agree((expr, bindings) in graphs()) {
        let slope = weighted_sum(&expr).gradient(&[bindings[2].0.clone()]).remove(0);
        for expr in [expr, slope] {
            let expected = evaluate(&expr, &bindings).unwrap();
            let is_delicate = [1e-5, 1e-3].map(|margin| is_delicate(&expr, &bindings, margin));
            for executor in EXECUTORS {
                let found = (executor.run)(&expr, &bindings);
                let agrees = all_close(&found, &expected, 10.0 * executor.epsilon.sqrt());
                let is_excused = is_delicate[usize::from(executor.epsilon > 1e-10)];
                prop_assert!(agrees || is_excused, "{}: {found:?}, not {expected:?}", executor.name);
            }
        }
    }

    #[test]
    fn first_and_second_derivatives_match_differences((expr, bindings) in graphs()) {
        let scalar = weighted_sum(&expr);
        if evaluate(&scalar, &bindings).unwrap()[0].is_finite() && !is_delicate(&scalar, &bindings, 1e-4) {
            check_gradient(&scalar, &bindings)?;
            check_gradient(&scalar.gradient(&scalar.variables()).iter().map(weighted_sum).sum(), &bindings)?;
        }
    }

    #[test]
    fn a_formula_reads_back((expr, bindings) in graphs()) {
        let text = expr.to_string();
        let mut scope: Vec<Expr> = bindings.iter().map(|(variable, _)| variable.clone()).collect();
        match parse(&text, &mut scope) {
            Ok(again) => prop_assert_eq!(again, expr),
            // The parser is stricter than Rust's methods about constant indices.
            Err(error) => prop_assert!(text.ends_with("...") || error.message.starts_with("the index"), "{error}"),
        }
    }

    #[test]
    fn every_nan_has_a_cause((expr, bindings) in graphs()) {
        let has_nan = evaluate(&expr, &bindings).unwrap().iter().any(|entry| entry.is_nan());
        prop_assert_eq!(explain_nan(&expr, &bindings).is_some(), has_nan);
    }
}
