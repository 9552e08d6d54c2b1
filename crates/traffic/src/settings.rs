//! The settings for reading traffic.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use dnsgauge_capture::Ports;
use dnsgauge_profile::{DomainName, Resolver};

/// The choices that are fixed when traffic is read.
#[derive(Clone, Debug, Default)]
pub struct ReadSettings {
    /// The ports that DNS is on. An empty list means port 53.
    pub ports: Vec<u16>,
    /// The addresses of the resolver whose traffic this is.
    pub resolver_addresses: Vec<IpAddr>,
    /// The zones that plans may be limited to. Each includes the zones below it.
    pub chosen_zones: BTreeSet<DomainName>,
    /// Whether each file is a separate capture, as when files come from different sites.
    pub is_independent: bool,
    /// The software that no verifications are inferred for, as nothing will ask for them.
    pub software_left_out: BTreeSet<Resolver>,
    /// The cores to read on, if not all. The Profile does not depend on them.
    pub cores: Option<usize>,
    /// Set this from any thread to end the reading with `ReadErrorKind::Cancelled`. A read that is
    /// blocked on a pipe notices it when that read returns.
    pub cancel: Arc<AtomicBool>,
}

impl ReadSettings {
    pub(crate) fn cores(&self) -> usize {
        let all = || std::thread::available_parallelism().map_or(1, usize::from);
        self.cores.unwrap_or_else(all).max(1)
    }

    /// Returns the TCP and UDP ports that a capture filter must keep.
    pub fn ports_with_tunnels(&self) -> Vec<u16> {
        Ports(&self.ports).with_tunnels()
    }
}
