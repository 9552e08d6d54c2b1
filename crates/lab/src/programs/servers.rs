//! How each authoritative server is started.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::str::FromStr;

use dnsgauge_net::sk::Keyring;
use serde::{Deserialize, Serialize};

use super::find;
use crate::hierarchy::{Hierarchy, Site};
use crate::{Doing, LabError, Sandbox, Setup};

/// The software of a lab's authoritative servers.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ServerKind {
    /// `dnsgauge serve`
    #[default]
    Builtin,
    /// An installed NSD.
    Nsd,
}

impl FromStr for ServerKind {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "builtin" => Ok(Self::Builtin),
            "nsd" => Ok(Self::Nsd),
            _ => Err("the choices are builtin and nsd"),
        }
    }
}

impl ServerKind {
    /// The command, which runs in the folder of the zones.
    pub(crate) fn command(
        self,
        sandbox: &Sandbox,
        site: &Site,
        hierarchy: &Hierarchy,
        keyring: &Keyring,
        Setup { sign_on_the_fly, udp_limit, sk_paper_suite, .. }: Setup,
        folder: &Path,
    ) -> Result<Command, LabError> {
        let zones = site.origins.iter().map(|origin| (origin, hierarchy.file_name(origin)));
        if self == Self::Builtin {
            let mut command = Command::new(&sandbox.program);
            command
                .args(["serve", "--udp-limit", &udp_limit.to_string()])
                .args(zones.map(|zone| zone.1));
            command.args(site.addresses.iter().map(|address| format!("--listen={address}:53")));
            command.args(site.is_minimal.then_some("--minimal-responses"));
            command.args(["--sign-on-the-fly", "--key-dir=."].iter().filter(|_| sign_on_the_fly));
            if site.origins.iter().any(|origin| !keyring.masters(origin.name()).is_empty()) {
                command.args(["--sk-key-dir=.", "--sk-request-rate=1000000"]);
                command.args(sk_paper_suite.then_some("--sk-paper-suite"));
            }
            return Ok(command);
        }
        let (name, minimal) =
            (format!("nsd-{}", site.addresses[0]), if site.is_minimal { "yes" } else { "no" });
        let mut config = String::from("server:\n");
        site.addresses.iter().for_each(|address| _ = writeln!(config, "ip-address: {address}"));
        // Rate limiting would set TC too.
        _ = write!(
            config,
            "do-ip6: no\nusername: \"\"\nchroot: \"\"\ndatabase: \"\"\npidfile: \"\"\nxfrdfile: \"\"\n\
             zonesdir: \"{0}\"\nxfrdir: \"{0}\"\nzonelistfile: {name}.list\nlogfile: /dev/stderr\n\
             rrl-ratelimit: 0\nrrl-whitelist-ratelimit: 0\ntcp-count: 256\nminimal-responses: {minimal}\n\
             ipv4-edns-size: {udp_limit}\nremote-control:\ncontrol-enable: no\n",
            folder.display()
        );
        zones.for_each(|(origin, file)| {
            _ = writeln!(config, "zone:\nname: \"{origin}\"\nzonefile: \"{file}\"")
        });
        let file = folder.join(format!("{name}.conf"));
        fs::write(&file, config).doing("write its files")?;
        let mut command = Command::new(find("nsd", "nsd")?);
        command.args(["-d", "-c"]).arg(file);
        Ok(command)
    }
}
