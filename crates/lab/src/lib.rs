//! A real DNS hierarchy in private namespaces, and experiments in it.
//!
//! This crate measures. It knows nothing of how forecasts are made, so that it can check them.

mod dnsperf;
pub mod experiment;
pub mod hierarchy;
mod lab;
mod network;
mod programs;
mod sandbox;
mod stub;

use std::io;

pub use self::lab::{Lab, Setup};
pub use self::programs::{KeySetup, KeyTransport, ResolverKind, ServerKind, Tuning};
pub use self::sandbox::{Entered, Sandbox};
pub use self::stub::{Question, Totals};

/// A lab that cannot be built, or a run that cannot be trusted.
#[derive(Debug, thiserror::Error)]
pub enum LabError {
    /// The system forbids namespaces.
    #[error(
        "the lab needs user namespaces, and this system refuses them ({0}); run it as root, or allow \
         them: `sysctl kernel.unprivileged_userns_clone=1 user.max_user_namespaces=1000` on Debian, \
         `sysctl kernel.apparmor_restrict_unprivileged_userns=0` on Ubuntu, and `--privileged` in a \
         container"
    )]
    NoNamespaces(io::Error),
    /// The system failed at something.
    #[error("the lab cannot {0} ({1})")]
    System(&'static str, io::Error),
    /// A program is not there.
    #[error("{0} is not installed; on Debian, install the package {1}")]
    Missing(&'static str, &'static str),
    /// The user's command is not there.
    #[error("{0:?} cannot be run ({1}); check its name, and put -- before it")]
    Command(String, io::Error),
    /// A program ended or hangs.
    #[error("{0} is not running as it should; its last words: {1}")]
    Program(String, String),
    /// An installed server has started without one of its zones.
    #[error(
        "{server} does not serve {zone}; mend the zone, or choose another --server. It said: {log}"
    )]
    NotServed {
        /// Its software.
        server: &'static str,
        /// The zone's origin.
        zone: String,
        /// What it logged about the zone.
        log: String,
    },
    /// A zone cannot be signed.
    #[error(transparent)]
    Sign(#[from] dnsgauge_signing::SignError),
    /// Some records make no zone.
    #[error("{0}: {1}")]
    Zone(String, dnsgauge_zone::ZoneError),
    /// Answers that should have validated did not.
    #[error(
        "{resolver} answered {name} {how}, so it does not validate {plan}; choose an algorithm that \
         it knows, or --resolver builtin"
    )]
    NotValidated {
        /// The program and its version.
        resolver: String,
        /// What was asked.
        name: String,
        /// What came back.
        how: String,
        /// What the zones are signed with.
        plan: String,
    },
    /// Settings that do not go together, or a measurement that failed.
    #[error("{0}")]
    Unusable(String),
}

/// Says what the lab was doing when the system failed.
trait Doing<T> {
    fn doing(self, what: &'static str) -> Result<T, LabError>;
}

impl<T, E: Into<io::Error>> Doing<T> for Result<T, E> {
    fn doing(self, what: &'static str) -> Result<T, LabError> {
        self.map_err(|error| LabError::System(what, error.into()))
    }
}
