//! The executor with an in-process backend, real journals and real Git.

mod nesting;
mod simulation;
mod support;
