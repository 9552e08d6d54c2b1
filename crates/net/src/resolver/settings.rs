//! The resolver's settings.

use std::time::Duration;

use dnsgauge_wire::USUAL_UDP_LIMIT;

/// What an operator can set.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The EDNS buffer size that is advertised, and the largest UDP response that is sent.
    pub udp_limit: u16,
    /// The limit on all caches together, apart from that of out-of-band keys.
    pub cache_bytes: usize,
    /// The port on which authoritative servers are asked.
    pub server_port: u16,
    /// The round-trip time that is assumed for a new server. A longer one lengthens every timeout.
    pub expected_delay: Duration,
    /// Whether a zone whose DS RRset has a post-quantum algorithm must validate with it. Otherwise
    /// any one valid path is enough (RFC 6840 §5.11).
    pub require_post_quantum: bool,
    /// Whether to accept the weak suite of the SK-DNSSEC paper. Otherwise it is treated as an
    /// unknown algorithm.
    pub sk_paper_suite: bool,
    /// The networks whose queries are answered.
    pub allowed: Vec<ipnet::IpNet>,
    /// The networks that keys may be fetched from, besides the public Internet.
    pub allowed_key_servers: Vec<ipnet::IpNet>,
    /// The limit on the cache of out-of-band keys.
    pub key_cache_bytes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            udp_limit: USUAL_UDP_LIMIT,
            cache_bytes: 64 << 20,
            server_port: 53,
            expected_delay: Duration::from_millis(130),
            require_post_quantum: true,
            sk_paper_suite: false,
            allowed: ["127.0.0.0/8", "::1/128"].iter().flat_map(|net| net.parse()).collect(),
            allowed_key_servers: Vec::new(),
            key_cache_bytes: 64 << 20,
        }
    }
}
