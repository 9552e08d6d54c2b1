//! The names of a trial. Each is a zone of its own, one label below the campaign's.

use std::fmt;

use dnsgauge_algorithms::{Catalogue, PRIVATE_DNS};
use dnsgauge_wire::{Name, NameBuf};

/// The case that every other is compared with.
pub const BASELINE: &str = "ecdsap256";
/// The algorithm that the next two cases are about.
pub const POST_QUANTUM: &str = "mldsa44";
/// The baseline, with its responses padded to the size of that algorithm's.
pub const PADDED: &str = "padded";
/// A zone with keys of both algorithms, whose post-quantum signatures were removed.
pub const STRIPPED: &str = "stripped";
/// A control, whose algorithm number is unassigned. It shows who fetches keys that they cannot use.
pub const UNASSIGNED: &str = "unassigned";
/// The control for private algorithms. A DS does not name those, so more resolvers fetch their keys.
pub const UNASSIGNED_PRIVATE: &str = "unassigned-private";

/// What a campaign tests unless it is told otherwise.
pub const USUAL_ALGORITHMS: [&str; 2] = [POST_QUANTUM, "ed25519"];

/// The longest name of a case, which leaves room in a label.
const MAX_CASE_BYTES: usize = 40;

/// Whether a case is a control, which serves only to interpret other cases.
pub fn is_control(case: &str) -> bool {
    [UNASSIGNED, UNASSIGNED_PRIVATE].contains(&case)
}

/// The control that a case is compared with. Those that are signed with P-256 need none.
pub fn control_of(case: &str) -> Option<&'static str> {
    if [BASELINE, PADDED, STRIPPED].contains(&case) || is_control(case) {
        return None;
    }
    let is_private = case.starts_with("oob-")
        || Catalogue::builtin().find(case).is_ok_and(|it| it.number == Some(PRIVATE_DNS));
    Some(if is_private { UNASSIGNED_PRIVATE } else { UNASSIGNED })
}

/// The random ID of a trial.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct TrialId(pub u64);

impl TrialId {
    /// Makes an unpredictable ID.
    pub fn new() -> Self {
        let mut bytes = [0; 8];
        dnsgauge_net::sockets::fill_random(&mut bytes);
        Self(u64::from_be_bytes(bytes))
    }

    /// Reads 16 digits of hex.
    pub fn parse(text: &str) -> Option<Self> {
        u64::from_str_radix(text, 16)
            .ok()
            .filter(|_| text.len() == 16 && !text.starts_with('+'))
            .map(Self)
    }
}

impl Default for TrialId {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Display for TrialId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// Which of a trial's names.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Subject<'a> {
    /// An unsigned name. Its TXT records list the cases.
    Control,
    /// An unsigned name whose TXT records say what the server has seen of the trial.
    Seen,
    /// The validly signed name of a case.
    Good(&'a str),
    /// The badly signed name of a case.
    Bad(&'a str),
}

impl<'a> Subject<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        match text.rsplit_once('-') {
            Some((case, "good")) if is_case(case) => Some(Self::Good(case)),
            Some((case, "bad")) if is_case(case) => Some(Self::Bad(case)),
            _ => [("control", Self::Control), ("seen", Self::Seen)]
                .into_iter()
                .find(|it| it.0 == text)
                .map(|it| it.1),
        }
    }

    pub(crate) fn case(self) -> Option<&'a str> {
        match self {
            Self::Good(case) | Self::Bad(case) => Some(case),
            Self::Control | Self::Seen => None,
        }
    }
}

pub(crate) fn is_case(text: &str) -> bool {
    let is_allowed = |it: u8| it.is_ascii_lowercase() || it.is_ascii_digit() || it == b'-';
    (1..=MAX_CASE_BYTES).contains(&text.len()) && text.bytes().all(is_allowed)
}

impl fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Control => f.write_str("control"),
            Self::Seen => f.write_str("seen"),
            Self::Good(case) => write!(f, "{case}-good"),
            Self::Bad(case) => write!(f, "{case}-bad"),
        }
    }
}

/// The first label of such a name, as `0123456789abcdef-mldsa44-good`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Label<'a>(pub TrialId, pub Subject<'a>);

impl<'a> Label<'a> {
    /// Reads a label that is in lower case.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (trial, subject) = text.split_once('-')?;
        Some(Self(TrialId::parse(trial)?, Subject::parse(subject)?))
    }

    /// Its name in a campaign's zone. Returns `None` if that would be too long.
    pub fn below(self, zone: Name<'_>) -> Option<NameBuf> {
        zone.child(self.to_string().as_bytes())
    }
}

impl fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.0, self.1)
    }
}
