//! One fuzz target for each parser. None may panic or hang, whatever it is given.
//!
//! `seeds/` has valid inputs to start a search from, and `found/` has the inputs that once made a
//! target fail. The name of each file starts with that of its target.

mod choices;
mod configuration;
mod dns;
mod statistics;
mod survey;
mod text;
mod traffic;

/// Takes any bytes, and returns whether the parser got past its first checks and read something.
pub type Target = fn(&[u8]) -> bool;

/// All targets, each with its name.
pub const TARGETS: [(&str, Target); 18] = [
    ("packets", traffic::file),
    ("tcp", traffic::tcp),
    ("messages", dns::message),
    ("dnstap", traffic::dnstap),
    ("cdns", traffic::file),
    ("analysis", traffic::analysis),
    ("zones", text::zone),
    ("logs", text::log),
    ("statistics", statistics::reports),
    ("configurations", configuration::file),
    ("profiles", traffic::profile),
    ("sk", dns::symmetric),
    ("references", dns::reference),
    ("spellings", survey::spelling),
    ("replies", survey::reply),
    ("plans", choices::plan),
    ("dates", choices::date),
    ("experiments", choices::experiment),
];
