//! The lab's errors.

use std::io;

use dnsgauge_wire::NameBuf;

/// Why a lab cannot be built, or why a run cannot be trusted.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum LabError {
    #[error(
        "the lab needs user namespaces, and this system refuses them ({0}); run it as root, or allow \
         them: `sysctl kernel.unprivileged_userns_clone=1 user.max_user_namespaces=1000` on Debian, \
         `sysctl kernel.apparmor_restrict_unprivileged_userns=0` on Ubuntu, and `--privileged` in a \
         container"
    )]
    NoNamespaces(io::Error),
    /// What the lab was doing when a system call failed.
    #[error("the lab cannot {0} ({1})")]
    System(&'static str, io::Error),
    #[error("{0} is not installed; on Debian, install the package {1}")]
    Missing(&'static str, &'static str),
    /// The user's command cannot be started.
    #[error("{0:?} cannot be run ({1}); check its name")]
    Command(String, io::Error),
    /// A server, a resolver or a tool has ended or hangs.
    #[error("{0} is not running as it should; its log ends with: {1}")]
    Program(String, String),
    /// An installed server has started without one of its zones.
    #[error(
        "{server} does not serve {zone}, and logged: {log}; mend the zone, or choose another server"
    )]
    NotServed { server: &'static str, zone: String, log: String },
    /// An answer that should have been secure was not.
    #[error(
        "{resolver} answered {name} {how}, so it does not validate {plan}; choose an algorithm that \
         it knows, or the built-in resolver"
    )]
    NotValidated { resolver: String, name: String, how: String, plan: String },
    #[error(transparent)]
    Plan(#[from] dnsgauge_algorithms::PlanError),
    #[error(transparent)]
    Sign(#[from] dnsgauge_signing::SignError),
    #[error("{0}: {1}")]
    Zone(String, dnsgauge_zone::ZoneError),
    #[error("the zone {0} is given twice; keep one file of it")]
    DuplicateZone(NameBuf),
    #[error("{0} has no server")]
    NoServer(NameBuf),
    #[error("the lab could not make {0}")]
    CannotMake(&'static str),
    #[error("the keys of {0} fit no DNS message; try one combined key, with csk=, or oob:")]
    KeysTooLarge(String),
    #[error("{0} takes the built-in servers, and no signing on the fly; leave out those settings")]
    SkUnsupported(String),
    #[error(
        "responses under ECDSA P-256 cannot be padded to the sizes of {0}; choose a plan with larger \
         signatures, whose keys are in DNS and fit one message"
    )]
    CannotPad(String),
    #[error("only Unbound and BIND send dnstap in the lab; choose one of them")]
    NoDnstap,
    #[error(
        "a replay takes 1 to {0} whole exchanges; capture with `-s 0`, or cut the capture with editcap"
    )]
    ReplaySize(usize),
    #[error("the capture lacks {0} packets; use fewer queries, or an idle machine")]
    PacketsLost(u64),
    #[error(
        "only {good} of {wanted} queries were answered without an error within {seconds} s, so their \
         cost says nothing; use fewer queries, less loss or a shorter round trip"
    )]
    TooFewAnswers { good: f64, wanted: f64, seconds: u32 },
    #[error(
        "the resolver fetched {count} keys of {plan}, not {expected}; give a plan that has only \
         out-of-band keys"
    )]
    UnexpectedFetches { plan: String, count: u64, expected: u64 },
    #[error(transparent)]
    ProbeLog(#[from] dnsgauge_probe::report::TooLarge),
}

/// Adds to a system's error what the lab was doing.
pub(crate) trait Doing<T> {
    fn doing(self, what: &'static str) -> Result<T, LabError>;
}

impl<T, E: Into<io::Error>> Doing<T> for Result<T, E> {
    fn doing(self, what: &'static str) -> Result<T, LabError> {
        self.map_err(|error| LabError::System(what, error.into()))
    }
}
