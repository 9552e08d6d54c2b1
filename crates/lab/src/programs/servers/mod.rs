//! How each authoritative server is started.

mod installed;

use std::path::{Path, PathBuf};
use std::process::Command;

use dnsgauge_sk::Keyring;

use self::installed::Installed;
use super::process::find;
use crate::hierarchy::{Hierarchy, ServerInstance};
use crate::{LabError, Sandbox, ServerKind, Setup};

impl ServerKind {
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
        site: &ServerInstance,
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
    site: &ServerInstance,
    hierarchy: &Hierarchy,
    keyring: &Keyring,
    setup: Setup,
) -> Vec<String> {
    let has_sk_keys = site.origins.iter().any(|it| !keyring.masters(it.name()).is_empty());
    let flags = [
        ("--minimal-responses", site.is_minimal),
        ("--sign-on-the-fly", setup.sign_on_the_fly),
        ("--key-dir=.", setup.sign_on_the_fly),
        ("--sk-key-dir=.", has_sk_keys),
        ("--sk-request-rate=1000000", has_sk_keys),
        ("--sk-paper-suite", has_sk_keys && setup.sk_paper_suite),
    ];
    let mut arguments = vec!["serve".into(), format!("--udp-limit={}", setup.udp_limit)];
    arguments.push(format!("--tcp-connections={}", site.tcp_connections()));
    arguments.extend(site.origins.iter().map(|origin| hierarchy.file_name(origin)));
    arguments.extend(site.addresses.iter().map(|address| format!("--listen={address}:53")));
    arguments.extend(flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0.into()));
    arguments
}
