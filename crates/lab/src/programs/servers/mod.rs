//! How each authoritative server is started.

mod installed;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

use dnsgauge_sk::Keyring;
use serde::{Deserialize, Serialize};

use self::installed::Installed;
use super::find;
use crate::hierarchy::{Hierarchy, Site};
use crate::{LabError, Sandbox, Setup};

/// The software of a lab's authoritative servers.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ServerKind {
    /// `dnsgauge serve`
    #[default]
    Builtin,
    /// An installed NSD.
    Nsd,
    /// An installed Knot DNS.
    Knot,
    /// An installed BIND.
    Bind,
    /// An installed PowerDNS Authoritative Server, with its BIND back end.
    Pdns,
}

impl FromStr for ServerKind {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let all = [Self::Builtin, Self::Nsd, Self::Knot, Self::Bind, Self::Pdns];
        let found = all.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text));
        found.ok_or("the choices are builtin, nsd, knot, bind and pdns")
    }
}

impl ServerKind {
    /// The word that flags use.
    pub fn name(self) -> &'static str {
        ["builtin", "nsd", "knot", "bind", "pdns"][self as usize]
    }

    /// The words used in reports.
    pub fn title(self) -> &'static str {
        ["the built-in servers", "NSD", "Knot DNS", "BIND", "PowerDNS"][self as usize]
    }

    /// Whether it can be told to send the NS set and its addresses beside an answer.
    pub(crate) fn has_full_responses(self) -> bool {
        !matches!(self, Self::Knot | Self::Pdns)
    }

    pub(crate) fn program(self, sandbox: &Sandbox) -> Result<PathBuf, LabError> {
        match self {
            Self::Builtin => Ok(sandbox.program.clone()),
            Self::Nsd => find("nsd", "nsd"),
            Self::Knot => find("knotd", "knot"),
            Self::Bind => find("named", "bind9"),
            Self::Pdns => find("pdns_server", "pdns-backend-bind"),
        }
    }

    /// The command, which runs in the folder of the zones.
    pub(crate) fn command(
        self,
        sandbox: &Sandbox,
        site: &Site,
        hierarchy: &Hierarchy,
        keyring: &Keyring,
        setup: Setup,
        folder: &Path,
    ) -> Result<Command, LabError> {
        let installed = || Installed::new(self, site, hierarchy, setup, folder);
        let arguments = match self {
            Self::Builtin => builtin_arguments(site, hierarchy, keyring, setup),
            Self::Nsd => installed()?.nsd()?,
            Self::Knot => installed()?.knot()?,
            Self::Bind => installed()?.bind()?,
            Self::Pdns => installed()?.pdns()?,
        };
        let mut command = Command::new(self.program(sandbox)?);
        command.args(arguments);
        Ok(command)
    }
}

fn builtin_arguments(
    site: &Site,
    hierarchy: &Hierarchy,
    keyring: &Keyring,
    setup: Setup,
) -> Vec<String> {
    let has_symmetric_keys = site.origins.iter().any(|it| !keyring.masters(it.name()).is_empty());
    let flags = [
        ("--minimal-responses", site.is_minimal),
        ("--sign-on-the-fly", setup.sign_on_the_fly),
        ("--key-dir=.", setup.sign_on_the_fly),
        ("--sk-key-dir=.", has_symmetric_keys),
        ("--sk-request-rate=1000000", has_symmetric_keys),
        ("--sk-paper-suite", has_symmetric_keys && setup.sk_paper_suite),
    ];
    let mut arguments = vec!["serve".into(), format!("--udp-limit={}", setup.udp_limit)];
    arguments.extend(site.origins.iter().map(|origin| hierarchy.file_name(origin)));
    arguments.extend(site.addresses.iter().map(|address| format!("--listen={address}:53")));
    arguments.extend(flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0.into()));
    arguments
}
