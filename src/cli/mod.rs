//! The parts of the program that the Python module shares, so that both give the same rows and words.
//!
//! This is a module of the library, and no part of its stable interface. The rest of this folder
//! belongs to `main.rs`.

pub mod export;
pub mod hints;
pub mod terminal;
