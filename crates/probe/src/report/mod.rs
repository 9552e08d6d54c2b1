//! From the logs of a campaign to its results.

mod networks;
mod share;
mod summarise;
mod summary;
mod tally;
mod trials;

pub use self::networks::{Networks, NetworksError, system_number};
pub use self::share::Share;
pub use self::summarise::PublicResolvers;
pub use self::summary::{Counts, Group, IspView, Public, Ranges, Summary, Support};
pub use self::tally::Range;
pub use self::trials::{TooLarge, Trials};
