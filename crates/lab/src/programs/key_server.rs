//! The server of keys that are out of band.

use std::path::Path;
use std::process::Command;
use std::str::FromStr;
use std::time::Duration;

use dnsgauge_web::Scheme;
use dnsgauge_zone::out_of_band::{Hosting, Location};
use serde::{Deserialize, Serialize};

use super::certificate::{TLS_FLAGS, write_certificate};
use crate::network::KEY_SERVER;
use crate::{LabError, Sandbox};

/// No zone has it: every reference has its address as a hint.
pub const HOST: &str = "keys.lab";

/// Within the lab's folder.
pub const KEY_FOLDER: &str = "keys";

/// How keys are fetched.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum KeyTransport {
    Http1,
    #[default]
    Https,
    Http3,
    Ftp,
    Chunks,
}

impl KeyTransport {
    /// Every transport.
    pub const ALL: [Self; 5] = [Self::Http1, Self::Https, Self::Http3, Self::Ftp, Self::Chunks];

    /// The word that flags use.
    pub fn name(self) -> &'static str {
        ["http1", "https", "http3", "ftp", "chunks"][self as usize]
    }

    fn scheme(self) -> Scheme {
        [Scheme::Http, Scheme::Https, Scheme::H3, Scheme::Ftp, Scheme::Dns][self as usize]
    }
}

impl FromStr for KeyTransport {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(text));
        found.ok_or("the choices are http1, https, http3, ftp and chunks")
    }
}

/// How a lab hosts the keys of a plan that has them out of band.
#[derive(Clone, Copy, Debug, Default)]
pub struct KeySetup {
    /// The one that references name.
    pub transport: KeyTransport,
    /// Between the resolver and the key server, if it differs from that to the others.
    pub round_trip: Option<Duration>,
    /// Smaller keys are padded to this size.
    pub padded_to: u32,
    /// Whether the server lacks the keys.
    pub is_withheld: bool,
}

impl KeySetup {
    pub(crate) fn hosting(self) -> Hosting {
        let url = format!("{}://{HOST}", self.transport.scheme().name());
        Hosting {
            folders: vec![Location { url, hints: vec![KEY_SERVER.into()] }],
            padded_to: self.padded_to,
        }
    }

    /// Writes a certificate. The command runs in the folder of the zones.
    pub(crate) fn command(self, sandbox: &Sandbox, folder: &Path) -> Result<Command, LabError> {
        write_certificate(folder)?;
        let place = match self.transport.scheme() {
            Scheme::Dns => format!("dns://{HOST}"),
            scheme => format!("{}://{KEY_SERVER}", scheme.name()),
        };
        let mut command = Command::new(&sandbox.program);
        command.args(["serve", "--minimal-responses", "--key-listen", &place]);
        command.args(TLS_FLAGS).arg(format!("--listen={KEY_SERVER}:53"));
        command.args(["--key-files", KEY_FOLDER].iter().filter(|_| !self.is_withheld));
        Ok(command)
    }
}
