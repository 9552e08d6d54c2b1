//! Repairs the faults of the tap, so that no later stage needs to know of them.

mod causes;
mod clock;
mod duplicates;
mod order;
mod skew;

pub use clock::Clock;
pub use duplicates::Duplicates;
pub use order::Order;
