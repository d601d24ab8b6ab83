//! Typed expression graphs: build, simplify, differentiate and run on blocks.
