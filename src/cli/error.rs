//! How a command ends: its failures and its exit status.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use dnsgauge::Source;
use dnsgauge_algorithms::{PlanError, UnknownAlgorithm};
use dnsgauge_capture::ReadError;
use dnsgauge_files::FileError;
use dnsgauge_net::sockets::ListenError;
use dnsgauge_probe::server::CampaignError;
use dnsgauge_render::RenderError;
use dnsgauge_signing::bench::OpenSslError;
use dnsgauge_signing::{KeyError, KeyFileError, SignError};

use crate::hints;

/// The exit status.
#[derive(Clone, Copy)]
pub enum Status {
    Done,
    CheckFailed,
    /// Bad usage or unusable input. Clap uses the same status.
    Unusable,
    /// The status of the user's command in the lab.
    #[cfg(target_os = "linux")]
    Passed(u8),
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(match status {
            Status::Done => 0,
            Status::CheckFailed => 1,
            Status::Unusable => 2,
            #[cfg(target_os = "linux")]
            Status::Passed(status) => status,
        })
    }
}

/// Why a command failed. The message names the input, the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", hints::error(.0))]
    Library(Box<dnsgauge::Error>),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    Render(#[from] RenderError),
    #[error(transparent)]
    Algorithm(#[from] UnknownAlgorithm),
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error(transparent)]
    KeyFile(#[from] KeyFileError),
    #[error("--openssl {0}")]
    OpenSsl(#[from] OpenSslError),
    #[error("{}", hints::signing(.0))]
    Sign(#[from] SignError),
    #[cfg(target_os = "linux")]
    #[error("{}", hints::lab(.0))]
    Lab(#[from] dnsgauge_lab::LabError),
    #[cfg(target_os = "linux")]
    #[error(transparent)]
    LabSettings(#[from] dnsgauge_lab::experiment::SettingsError),
    #[error(transparent)]
    Listen(#[from] ListenError),
    #[error("{}", hints::campaign(.0))]
    Campaign(#[from] CampaignError),
    #[error("the sockets failed ({0}); check the limits on open files and memory")]
    Sockets(io::Error),
    /// The flags do not go together.
    #[error("{0}")]
    Usage(&'static str),
    /// The name of an input or a flag, and what is wrong with it.
    #[error("{0}: {1}")]
    Input(String, String),
}

impl Error {
    /// A fault in the file at this path.
    pub fn about(path: &Path, fault: impl std::fmt::Display) -> Self {
        Self::Input(Source::from(path).name(), fault.to_string())
    }
}

impl From<dnsgauge::Error> for Error {
    fn from(error: dnsgauge::Error) -> Self {
        Self::Library(error.into())
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        dnsgauge::Error::from(error).into()
    }
}
