//! The lab's own campaign.

use std::fs;
use std::path::Path;
use std::process::Command;

use dnsgauge_algorithms::{Catalogue, Plan};
use dnsgauge_probe::BASELINE;
use dnsgauge_signing::{Key, KeyFiles, SignError};
use dnsgauge_wire::{NameBuf, Type};
use dnsgauge_zone::out_of_band::Hosting;

use super::certificate::{TLS_FLAGS, write_certificate};
use crate::hierarchy::Hierarchy;
use crate::network::PROBE_SERVER;
use crate::{Doing, LabError, Sandbox};

pub const ZONE: &str = "probe.lab";

/// Within the lab's folder.
pub const LOG: &str = "probe.log";

const SHA256: u8 = 2;

fn unusable(error: impl ToString) -> LabError {
    LabError::Unusable(error.to_string())
}

/// Writes the zone's key, and delegates the zone.
pub fn delegate(
    hierarchy: &mut Hierarchy,
    has_ds: bool,
    now: u32,
    folder: &Path,
) -> Result<(), LabError> {
    let zone: NameBuf = ZONE.parse().map_err(unusable)?;
    let host: NameBuf = format!("ns.{ZONE}").parse().map_err(unusable)?;
    hierarchy.add(zone.name(), Type::NS, host.name().wire());
    hierarchy.add(host.name(), Type::A, &PROBE_SERVER.octets());
    let plan = Plan::parse(&format!("csk={BASELINE}"), &Catalogue::builtin()).map_err(unusable)?;
    for key in Key::generate_all(&plan, &[], &Hosting::default())? {
        let KeyFiles { name, public, private } =
            KeyFiles::of(&key, zone.name(), now).map_err(SignError::Key)?;
        fs::write(folder.join(format!("{name}.key")), public).doing("write its keys")?;
        fs::write(folder.join(format!("{name}.private")), private).doing("write its keys")?;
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
        .args(["probe", "serve", "--zone", ZONE, "--key-dir=.", "--log", LOG, "--rate=10000"])
        .args(TLS_FLAGS);
    command.args(
        [("listen", 53), ("http", 80), ("https", 443)]
            .map(|(flag, port)| format!("--{flag}={PROBE_SERVER}:{port}")),
    );
    command.args(algorithms.iter().map(|name| format!("--algorithm={name}")));
    Ok(command)
}
