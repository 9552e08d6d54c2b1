//! One function for each parser. None may panic or hang, whatever it is given.

mod dns;
mod text;
mod traffic;

/// Takes any bytes.
pub type Target = fn(&[u8]);

/// Each with its name.
pub const TARGETS: [(&str, Target); 11] = [
    ("packets", traffic::file),
    ("tcp", traffic::tcp),
    ("messages", dns::message),
    ("dnstap", traffic::dnstap),
    ("cdns", traffic::file),
    ("analysis", traffic::analysis),
    ("zones", text::zone),
    ("logs", text::log),
    ("profiles", traffic::profile),
    ("sk", dns::symmetric),
    ("references", dns::reference),
];
