//! The extension module behind the Python package. It converts values, and leaves all else to the facade.

#![cfg(feature = "bindings")]
