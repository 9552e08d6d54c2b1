//! The configuration of each installed authoritative server.
//!
//! Each serves signed files with one worker, and keeps the defaults that affect its responses.
//! Since all queries come from one address, rate limiting is off and more TCP connections are
//! allowed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use dnsgauge_wire::NameBuf;
use dnsgauge_zone::dnssec::Denial;

use crate::error::Doing;
use crate::hierarchy::{Hierarchy, ServerInstance};
use crate::programs::process::{find, output_of};
use crate::{LabError, ServerKind, Setup};

/// One server process. Each method writes its configuration, and returns its arguments.
pub struct Installed<'a> {
    site: &'a ServerInstance,
    hierarchy: &'a Hierarchy,
    udp_limit: u16,
    /// `yes` or `no`, or `None` for the software's default.
    minimal_responses: Option<&'static str>,
    /// The folder of the zones.
    zones: &'a Path,
    /// The folder of this process's own files.
    home: PathBuf,
}

impl<'a> Installed<'a> {
    pub fn new(
        kind: ServerKind,
        site: &'a ServerInstance,
        hierarchy: &'a Hierarchy,
        setup: Setup,
        zones: &'a Path,
    ) -> Result<Self, LabError> {
        let home = zones.join(format!("{}-{}", kind.name(), site.addresses[0]));
        fs::create_dir(&home).doing("write its files")?;
        let minimal = if site.is_minimal { "yes" } else { "no" };
        let minimal_responses = (!setup.default_responses).then_some(minimal);
        Ok(Self { site, hierarchy, udp_limit: setup.udp_limit, minimal_responses, zones, home })
    }

    /// Returns the file's path.
    fn write(&self, name: &str, text: &str) -> Result<String, LabError> {
        let path = self.home.join(name);
        fs::write(&path, text).doing("write its files")?;
        Ok(path.display().to_string())
    }

    fn addresses(&self, separator: &str) -> String {
        Vec::from_iter(self.site.addresses.iter().map(ToString::to_string)).join(separator)
    }

    /// The text for each zone, made from its origin and the path of its file.
    fn each_zone(&self, text: impl Fn(&NameBuf, &str) -> String) -> String {
        let file = |origin| self.zones.join(self.hierarchy.file_name(origin));
        self.site.origins.iter().map(|it| text(it, &file(it).display().to_string())).collect()
    }

    pub fn nsd(&self) -> Result<Vec<String>, LabError> {
        let connections = self.site.tcp_connections();
        let (home, udp_limit) = (self.home.display(), self.udp_limit);
        let addresses = self.addresses("\nip-address: ");
        let minimal = self.minimal_responses.map(|it| format!("minimal-responses: {it}\n"));
        let minimal = minimal.unwrap_or_default();
        let zones =
            self.each_zone(|name, file| format!("zone:\nname: \"{name}\"\nzonefile: \"{file}\"\n"));
        let config = format!(
            "server:\nip-address: {addresses}\ndo-ip6: no\nusername: \"\"\nchroot: \"\"\n\
             database: \"\"\npidfile: \"\"\nxfrdfile: \"\"\nzonesdir: \"{home}\"\n\
             xfrdir: \"{home}\"\nzonelistfile: zone.list\nlogfile: /dev/stderr\n\
             rrl-ratelimit: 0\nrrl-whitelist-ratelimit: 0\ntcp-count: {connections}\n\
             ipv4-edns-size: {udp_limit}\n{minimal}remote-control:\ncontrol-enable: no\n{zones}"
        );
        Ok(vec!["-d".into(), "-c".into(), self.write("nsd.conf", &config)?])
    }

    pub fn knot(&self) -> Result<Vec<String>, LabError> {
        let (home, udp_limit) = (self.home.display(), self.udp_limit);
        let addresses = self.addresses(", ");
        let zones =
            self.each_zone(|name, file| format!("  - domain: \"{name}\"\n    file: \"{file}\"\n"));
        let config = format!(
            "server:\n  listen: [{addresses}]\n  rundir: \"{home}\"\n  udp-workers: 1\n  \
             tcp-workers: 1\n  background-workers: 1\n  udp-max-payload: {udp_limit}\n\
             log:\n  - target: stderr\n    any: warning\n\
             database:\n  storage: \"{home}\"\n\
             template:\n  - id: default\n    zonefile-sync: -1\n    journal-content: none\n\
             zone:\n{zones}"
        );
        Ok(vec!["-c".into(), self.write("knot.conf", &config)?])
    }

    pub fn bind(&self) -> Result<Vec<String>, LabError> {
        let connections = self.site.tcp_connections();
        let (home, udp_limit) = (self.home.display(), self.udp_limit);
        let (addresses, zones) = (self.addresses("; "), self.each_zone(named_zone));
        let minimal = self.minimal_responses.map(|it| format!("minimal-responses {it};"));
        let minimal = minimal.unwrap_or_default();
        // Zones from a capture hold only what it showed, so their names and hosts are not checked.
        let config = format!(
            "options {{ directory \"{home}\"; pid-file none; session-keyfile none;\n\
             listen-on {{ {addresses}; }}; listen-on-v6 {{ none; }}; recursion no; notify no;\n\
             dnssec-validation no; trust-anchor-telemetry no;\n\
             check-names primary ignore; check-integrity no; tcp-clients {connections};\n\
             max-udp-size {udp_limit}; edns-udp-size {udp_limit}; {minimal} }};\n\
             controls {{ }};\n{zones}"
        );
        let file = self.write("named.conf", &config)?;
        Ok(["-g", "-4", "-n", "1", "-c", &file].map(String::from).into())
    }

    pub fn pdns(&self) -> Result<Vec<String>, LabError> {
        let connections = self.site.tcp_connections();
        let (home, udp_limit) = (self.home.display(), self.udp_limit);
        let addresses = self.addresses(",");
        // By default it ignores a DNAME, and denies the names below it without a valid proof. Its
        // shuffling can also put the CNAME before the DNAME, which Unbound then finds unsigned.
        let has_dname = self.site.origins.iter().any(|it| self.hierarchy.has_dname(it));
        let dname = if has_dname { "dname-processing=yes\nno-shuffle=yes\n" } else { "" };
        let config = format!(
            "launch=bind\nbind-config={home}/zones.conf\nbind-dnssec-db={home}/dnssec.db\n\
             local-address={addresses}\nsocket-dir={home}\nwrite-pid=no\ndisable-syslog=yes\n\
             security-poll-suffix=\ndistributor-threads=1\n{dname}\
             max-tcp-connections={connections}\nudp-truncation-threshold={udp_limit}\n"
        );
        self.write("pdns.conf", &config)?;
        self.mark_presigned()?;
        self.write("zones.conf", &self.each_zone(named_zone))?;
        Ok(vec![format!("--config-dir={home}")])
    }

    /// PowerDNS sends a file's signatures only if its database says so, and takes the parameters of
    /// NSEC3 from there as well.
    fn mark_presigned(&self) -> Result<(), LabError> {
        let program = find("pdnsutil", "pdns-server")?;
        let pdnsutil = |arguments: &[&str]| {
            let mut command = Command::new(&program);
            command.current_dir(&self.home).arg("--config-dir=.").args(arguments);
            output_of("pdnsutil", &mut command).map(drop)
        };
        // Each call loads every configured zone, so it is shown one, with nothing but an SOA.
        let stand_in = self.write("stand-in.zone", "@ 1 IN SOA . . 1 1 1 1 1\n")?;
        self.write("zones.conf", "")?;
        pdnsutil(&["create-bind-db", "dnssec.db"])?;
        for origin in &self.site.origins {
            let Some(denial) = self.hierarchy.denial_of(origin) else { continue };
            let name = origin.to_string();
            self.write("zones.conf", &named_zone(origin, &stand_in))?;
            pdnsutil(&["set-presigned", "--", &name])?;
            if let Denial::Nsec3 { parameters, opt_out } = denial {
                let salt = String::from_iter(parameters.salt.iter().map(|it| format!("{it:02x}")));
                let salt = if salt.is_empty() { "-" } else { &salt };
                let nsec3 = format!("1 {} {} {salt}", u8::from(*opt_out), parameters.iterations);
                pdnsutil(&["set-nsec3", "--", &name, &nsec3])?;
            }
        }
        Ok(())
    }
}

/// A zone in `named.conf`, which PowerDNS reads as well.
fn named_zone(origin: &NameBuf, file: &str) -> String {
    format!("zone \"{origin}\" {{ type master; file \"{file}\"; }};\n")
}
