//! `dnsgauge._native`, which the package in `python/dnsgauge` wraps.
//!
//! Each function turns keywords into an `Analyzer`, calls the library on another thread, and returns
//! the result as the command would write it. `python/dnsgauge/_native.pyi` has the signatures.

mod batches;
mod check;
mod errors;
mod exchanges;
mod keywords;
mod report;
mod settings;
mod traffic;
mod worker;
mod zone;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::check::check;
    #[pymodule_export]
    use crate::exchanges::{Exchanges, exchanges};
    #[pymodule_export]
    use crate::traffic::{Profile, analyze, read, read_demo};
    #[pymodule_export]
    use crate::zone::zone_forecast;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
