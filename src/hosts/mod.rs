//! Hosts: what signing and verifying cost on a machine.

mod choice;
mod comparison;
mod describe;
#[cfg(feature = "measure")]
mod here;

pub(crate) use self::choice::HostChoice;
pub use self::comparison::{Comparison, Ratio, Ratios};
pub use self::describe::{cores, fallback_cost, this_machine};
