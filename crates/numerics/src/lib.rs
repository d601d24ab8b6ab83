//! Distributions, quadrature, interpolation and scalar minimisation.
