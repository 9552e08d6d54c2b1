//! How the lab's own probe campaign is set up.

use std::path::Path;
use std::process::Command;

use dnsgauge_algorithms::{Catalogue, Plan};
use dnsgauge_probe::BASELINE;
use dnsgauge_signing::Key;
use dnsgauge_wire::{NameBuf, Type};
use dnsgauge_zone::dnssec::digest_type::SHA256;
use dnsgauge_zone::out_of_band::Hosting;

use super::certificate::{TLS_FLAGS, write_certificate};
use crate::hierarchy::{Hierarchy, write_key_files};
use crate::names::{PROBE_LOG, PROBE_SERVER, PROBE_ZONE};
use crate::{LabError, Sandbox};

/// Writes the zone's key, and delegates the zone.
pub fn delegate(
    hierarchy: &mut Hierarchy,
    has_ds: bool,
    now: u32,
    folder: &Path,
) -> Result<(), LabError> {
    let name = |text: &str| text.parse::<NameBuf>().map_err(|_| LabError::CannotMake("a name"));
    let (zone, host) = (name(PROBE_ZONE)?, name(&format!("ns.{PROBE_ZONE}"))?);
    hierarchy.add(zone.name(), Type::NS, host.name().wire());
    hierarchy.add(host.name(), Type::A, &PROBE_SERVER.octets());
    let plan = Plan::parse(&format!("csk={BASELINE}"), &Catalogue::builtin())?;
    for key in Key::generate_all(&plan, &[], &Hosting::default())? {
        write_key_files(&key, zone.name(), now, folder)?;
        key.dnskey()
            .ds(zone.name(), SHA256)
            .iter()
            .filter(|_| has_ds)
            .for_each(|ds| hierarchy.add_ds(zone.name(), ds));
    }
    Ok(())
}

/// The command, which runs in the folder of the zones.
pub fn command(
    sandbox: &Sandbox,
    algorithms: &[String],
    folder: &Path,
) -> Result<Command, LabError> {
    write_certificate(folder)?;
    let mut command = Command::new(&sandbox.program);
    // Everything in the lab comes from one address.
    command
        .args([
            "probe",
            "serve",
            "--zone",
            PROBE_ZONE,
            "--key-dir=.",
            "--log",
            PROBE_LOG,
            "--rate=10000",
        ])
        .args(TLS_FLAGS);
    command.args(
        [("listen", 53), ("http", 80), ("https", 443)]
            .map(|(flag, port)| format!("--{flag}={PROBE_SERVER}:{port}")),
    );
    command.args(algorithms.iter().map(|name| format!("--algorithm={name}")));
    Ok(command)
}
