//! Kernels for `f64`.
pub fn exp(x: f64) -> f64 {
    crate::Unary::Exp.apply(x as _) as _
}
pub fn log(x: f64) -> f64 {
    crate::Unary::Log.apply(x as _) as _
}
pub fn tanh(x: f64) -> f64 {
    crate::Unary::Tanh.apply(x as _) as _
}
pub fn sin(x: f64) -> f64 {
    crate::Unary::Sin.apply(x as _) as _
}
pub fn cos(x: f64) -> f64 {
    crate::Unary::Cos.apply(x as _) as _
}
pub fn pow(a: f64, b: f64) -> f64 {
    crate::Binary::Pow.apply(a as _, b as _) as _
}
pub fn modulo(a: f64, b: f64) -> f64 {
    crate::Binary::Mod.apply(a as _, b as _) as _
}
