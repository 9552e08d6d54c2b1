//! The library's one error type.

use std::io;
use std::path::{Path, PathBuf};

use dnsgauge_algorithms::{Host, PlanError, UnknownAlgorithm};
use dnsgauge_forecast::ThresholdError;
use dnsgauge_lab::LabError;
use dnsgauge_net::sockets::ListenError;
use dnsgauge_profile::MergeError;
use dnsgauge_signing::bench::OpenSslError;
use dnsgauge_signing::{KeyError, KeyFileError, SignError};
use dnsgauge_traffic::ReadError;
use dnsgauge_zone::text::TextError;

/// A failure. Its message names the input, the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Failure>);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Read(ReadError),
    #[error(transparent)]
    Plan(PlanError),
    #[error(transparent)]
    Threshold(ThresholdError),
    #[error(transparent)]
    Server(dnsgauge_software::UnknownServer),
    #[error(transparent)]
    Algorithm(UnknownAlgorithm),
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error(transparent)]
    OpenSsl(OpenSslError),
    #[error(transparent)]
    ZoneText(TextError),
    #[error(transparent)]
    KeyFile(KeyFileError),
    #[error(transparent)]
    Sign(SignError),
    #[error(transparent)]
    Lab(LabError),
    #[error(transparent)]
    Listen(ListenError),
    #[error(transparent)]
    Campaign(dnsgauge_probe::server::CampaignError),
    #[error("the sockets failed ({0}); check the limits on open files and memory")]
    Sockets(io::Error),
    #[error("{0}")]
    Usage(&'static str),
    /// A fault in a file, with its place and remedy.
    #[error("{0}: {1}")]
    Input(String, String),
    #[error("no file or host is called {:?}; the hosts are here, {}", .0, Host::bundled_names().join(", "))]
    UnknownHost(PathBuf),
    #[error("no resolver is called {0:?}; the choices are unbound, bind, knot and pdns")]
    UnknownResolver(String),
    #[error("--resolver: {0}")]
    ResolverVersion(dnsgauge_forecast::VersionError),
    #[error("a capture cannot hold one packet in {0}; give a sample rate from 1 to 1000000")]
    SampleRate(u32),
    #[error("{0} cores are impossible; give a number from 0.001 to 1000000")]
    Cores(f64),
    #[error("{0}: {1}")]
    Merge(String, MergeError),
    #[error("{}: cannot be read ({}); check the path and its permissions", .0.display(), .1)]
    Open(PathBuf, io::Error),
    #[error("{}: it is larger than the limit of {} MiB for such a file; check the path", .0.display(), .1)]
    TooLarge(PathBuf, u64),
    #[error("{}: cannot be written ({}); check the folder, its permissions and its free space", .0.display(), .1)]
    Write(PathBuf, io::Error),
    #[error("{}: writing there would destroy {}; choose another name", .0.display(), .1)]
    WouldDestroy(PathBuf, &'static str),
    #[error("--only {0:?}: {1}; the choices are root, tld, all, or a zone such as example.nl.")]
    Only(String, &'static str),
    #[error(
        "the Profile was read with {0}, and zones are fixed when a capture is read; \
         read the capture again with the zones that you want"
    )]
    OtherZones(String),
    #[error("a UDP limit of {0} bytes is impossible; give one from 512 to 65535")]
    UdpLimit(u32),
    #[error("the report could not be made ({0}); this is a fault in dnsgauge")]
    Render(String),
}

impl Failure {
    pub(crate) fn about(path: &Path, fault: impl std::fmt::Display) -> Error {
        Self::Input(crate::profile::input(path).name(), fault.to_string()).into()
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self(Box::new(failure))
    }
}

// Hidden, as the type that it takes is no part of the API.
#[doc(hidden)]
impl From<KeyError> for Error {
    fn from(error: KeyError) -> Self {
        Failure::Key(error).into()
    }
}

#[doc(hidden)]
impl From<LabError> for Error {
    fn from(error: LabError) -> Self {
        Failure::Lab(error).into()
    }
}
