//! The zones of a lab: generated, given, or rebuilt from a capture.

mod adoption;
mod generate;
mod pad;
mod paper;
mod place;
mod rebuild;
mod sign;
mod sk;
mod sorter;
mod zones;

pub use self::adoption::Adopting;
pub use self::generate::HierarchySpec;
pub(crate) use self::generate::{existing_names, host, missing_names, normal_mix, zone_name};
pub use self::pad::p256;
pub(crate) use self::paper::{paper_host, paper_mix, paper_zone};
pub(crate) use self::place::{Placement, ServerInstance};
pub use self::rebuild::{Rebuilder, Rebuilt};
pub(crate) use self::sign::write_key_files;
pub use self::zones::Hierarchy;
