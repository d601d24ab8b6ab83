//! Tests of networks and of every back end in the build.

mod backends;
mod losses;
mod networks;
mod training;
