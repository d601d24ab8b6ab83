//! Kernels for `f32`.
pub fn exp(x: f32) -> f32 {
    crate::Unary::Exp.apply(x as _) as _
}
pub fn log(x: f32) -> f32 {
    crate::Unary::Log.apply(x as _) as _
}
pub fn tanh(x: f32) -> f32 {
    crate::Unary::Tanh.apply(x as _) as _
}
pub fn sin(x: f32) -> f32 {
    crate::Unary::Sin.apply(x as _) as _
}
pub fn cos(x: f32) -> f32 {
    crate::Unary::Cos.apply(x as _) as _
}
pub fn pow(a: f32, b: f32) -> f32 {
    crate::Binary::Pow.apply(a as _, b as _) as _
}
pub fn modulo(a: f32, b: f32) -> f32 {
    crate::Binary::Mod.apply(a as _, b as _) as _
}
