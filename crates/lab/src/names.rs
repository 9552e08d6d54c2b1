//! The addresses, domain names and file names that are the same in every lab.

use std::net::{Ipv4Addr, SocketAddrV4};

/// All addresses come from the block for benchmarks (RFC 2544 §C.2.2).
pub const RESOLVER: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
pub const KEY_SERVER: Ipv4Addr = Ipv4Addr::new(198, 18, 1, 1);
pub const PROBE_SERVER: Ipv4Addr = Ipv4Addr::new(198, 18, 1, 2);

/// Where the built-in resolver serves its metrics.
pub const METRICS: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 9153);

/// The key server's name. No zone has it, since every reference has its address as a hint.
pub const KEY_HOST: &str = "keys.lab";

/// The zone of the lab's probe campaign.
pub const PROBE_ZONE: &str = "probe.lab";

/// These two are within the lab's folder.
pub const KEY_FOLDER: &str = "keys";
pub const PROBE_LOG: &str = "probe.log";
