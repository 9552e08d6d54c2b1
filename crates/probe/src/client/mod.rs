//! Testing one resolver.

mod ask;
mod findings;
mod judge;
mod run;

pub use self::findings::{Finding, Findings};
pub use self::judge::Outcome;
pub use self::run::{Names, TestError, test_resolver};
