//! Vector controls whose components have a given sum. Each gives way to a vector with one component fewer.

use retrograde_expr::{Expr, Shape, evaluate};

use super::{companion, replace, replaced};
use crate::{Constraint, Control, Fault, Model, Place};

/// Gives each original control in terms of the new ones.
pub(super) fn eliminate_sums(model: &mut Model) -> Result<Vec<Expr>, Fault> {
    let mut originals: Vec<_> = model.controls.iter().map(|control| control.variable.clone()).collect();
    while let Some((variable, total)) = model.terms.sums.pop() {
        let fault = |message: &str| Err(Fault::at(&Place::new(&["control", &variable.to_string(), "sum"]), message));
        let found = model.controls.iter().position(|control| control.variable == variable);
        let (Some(index), Shape::Vector(2..)) = (found, variable.shape()) else {
            return fault("`sum` is for a control with a `size` of at least 2");
        };
        let decided: Vec<_> = model.controls.iter().map(|control| control.variable.clone()).collect();
        if total.shape() != Shape::Scalar || total.depends_on(&decided) {
            return fault("`sum` is one number, and may use parameters, time and states");
        }
        let control = &model.controls[index];
        let simplex = || [0.0.into(), f64::INFINITY.into()];
        let range = control.range.clone().or_else(|| control.values.is_none().then(simplex));
        let range = range.map(|ends| ends.map(|end| end.broadcast(variable.shape())));
        if range.iter().flatten().any(|end| end.check().is_err()) {
            return fault("the ends of the range must be numbers, or vectors of the control's size");
        }
        let (free, whole, condition) = match range {
            Some(ends) if !control.integer && control.values.is_none() && is_finite(&ends[0], model) => {
                by_shares(&variable, &ends, &total)
            }
            range => by_remainder(control, range, &total),
        };
        model.controls[index] = free;
        let replacement = [(variable.clone(), whole)];
        replace(model.expressions(), &replacement);
        originals.iter_mut().for_each(|original| *original = replaced(original, &replacement));
        model.constraints.push(Constraint { condition, text: format!("sum({variable}) == {total}") });
    }
    Ok(originals)
}

fn is_finite(ends: &Expr, model: &Model) -> bool {
    let parameters = model.parameters.iter().map(|parameter| (parameter.variable.clone(), parameter.value.clone()));
    evaluate(ends, &parameters.collect::<Vec<_>>()).map_or(true, |ends| ends.iter().all(|end| end.is_finite()))
}

/// Each component in turn takes a share of the room that the others leave it, so that every point of a box is admissible.
fn by_shares(variable: &Expr, [lo, hi]: &[Expr; 2], total: &Expr) -> (Control, Expr, Expr) {
    let size = variable.shape().len();
    let shares = companion(variable, "share", Shape::Vector(size - 1));
    let (mut parts, mut left) = (Vec::new(), total.clone());
    for part in 0..size - 1 {
        let least = lo.entry(part).max(&left - hi.slice(part + 1, size).sum());
        let most = hi.entry(part).min(&left - lo.slice(part + 1, size).sum());
        parts.push(&least + shares.entry(part) * (most - &least));
        left = left - &parts[part];
    }
    // Rounding must not take the last below its floor, which may be the edge of a logarithm.
    parts.push(left.max(lo.entry(size - 1)));
    let possible = lo.sum().less_equal(total).and(total.less_equal(hi.sum().min(f64::MAX)));
    (Control::between(&shares, 0.0, 1.0), Expr::concat(&parts), possible)
}

/// The last component is what the others leave, and must be one that the control allows.
fn by_remainder(control: &Control, range: Option<[Expr; 2]>, total: &Expr) -> (Control, Expr, Expr) {
    let last = control.variable.shape().len() - 1;
    let leading = Expr::variable(&control.variable.to_string(), Shape::Vector(last));
    let rest = total - leading.sum();
    let mut allowed = range
        .as_ref()
        .map_or(0.0.into(), |[lo, hi]| lo.entry(last).less_equal(&rest).and(rest.less_equal(hi.entry(last))));
    if control.integer {
        allowed = allowed.and(total.floor().equal(total));
    }
    for value in control.values.iter().flat_map(Expr::components) {
        allowed = allowed.or(rest.equal(value));
    }
    // No component can exceed what the floors of the others leave.
    let range = range.map(|[lo, hi]| {
        let room = (total - lo.sum() + &lo).min(&hi);
        [lo.slice(0, last), lo.sum().greater(f64::NEG_INFINITY).select(room, hi).slice(0, last)]
    });
    (Control { variable: leading.clone(), range, ..control.clone() }, Expr::concat(&[leading, rest]), allowed)
}
