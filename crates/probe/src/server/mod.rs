//! The DNS and web server of a campaign. It gets its clock and its log as arguments.

mod campaign;
mod cases;
mod dns;
mod limits;
mod site;
mod state;
mod zones;

pub use self::campaign::{Campaign, CampaignError, Clock, Server};
pub use self::state::Log;
