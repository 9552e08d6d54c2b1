//! The table of resolvers: how each queries, and which RRsets it verifies.
//!
//! A Profile stores the verifications under each row, so a new resolver also needs a variant of
//! [`Resolver`]. docs/verifications.md has the same rows as tables.

use dnsgauge_profile::Resolver;

/// Whether software shows a feature in its queries.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Expected {
    /// Under every configuration.
    Always,
    /// No setting turns it off, but a fault of the capture can hide it.
    NearlyAlways,
    /// Unless a setting or another version changes that.
    Usually,
    /// It depends on the version or on the traffic.
    Either,
    /// Only under a setting, or in another version.
    Seldom,
    /// Under no configuration.
    Never,
}

/// What the queries of some software look like.
#[derive(Clone, Copy, Debug)]
pub struct Asking {
    /// It sets the CD bit (RFC 6840 §5.9).
    pub checking_disabled: Expected,
    /// It sends a cookie (RFC 7873).
    pub cookies: Expected,
    /// It randomises the letter case of names.
    pub mixed_case: Expected,
    /// It finds zone cuts with minimised queries of type NS (RFC 7816).
    pub ns_probes: Expected,
    /// It finds them with minimised queries of type A (RFC 9156).
    pub address_probes: Expected,
    /// It asks for DS records by themselves, though referrals hold them.
    pub ds_queries: Expected,
    /// It waits for a zone's DNSKEY RRset before it asks that zone for anything else.
    pub keys_before_data: Expected,
}

/// Which signed RRsets some software verifies.
#[derive(Clone, Copy, Debug)]
pub struct Verifying {
    /// It verifies only what a client waits for, and each RRset only once within its TTL.
    pub on_demand: bool,
    /// It verifies an NS RRset beside an answer. None if that depends on a setting.
    pub ns_beside_answer: Option<bool>,
    /// It verifies the proof in a referral that a zone has no DS, instead of asking for the DS.
    pub referral_proofs: bool,
    /// It verifies the DS RRset in a referral even if that is still in its cache.
    pub repeated_ds: bool,
    /// How often it verifies each DNSKEY RRset.
    pub key_passes: u8,
    /// It verifies negative responses to the NS queries by which it finds zone cuts.
    pub denied_ns_probes: bool,
}

/// All that is known of one resolver's software.
#[derive(Clone, Copy, Debug)]
pub struct ResolverSoftware {
    /// The major and minor version that was measured, by capturing its queries and by counting its
    /// calls into the crypto library.
    pub measured_version: [u16; 2],
    /// How it asks authoritative servers.
    pub iterating: Asking,
    /// How it asks another resolver, to which it forwards.
    pub forwarding: Asking,
    /// What it verifies.
    pub verifying: Verifying,
}

use Expected::{Always, Either, NearlyAlways, Never, Seldom, Usually};

/// A forwarder gets no referrals and must ask for each DS, so those tell nothing apart.
const FORWARDER: Asking = Asking {
    checking_disabled: Usually,
    cookies: Never,
    mixed_case: Never,
    ns_probes: Either,
    address_probes: Either,
    ds_queries: Either,
    keys_before_data: Never,
};

/// Measured with 1.17.1. The settings are `use-caps-for-id`, `qname-minimisation` and, for the NS
/// set, `iter-scrub-promiscuous`. As a forwarder it set CD only on queries for DS and DNSKEY. The
/// source of August 2026 (`services/outside_network.c`) has no cookies. Minimisation is
/// turned off so often, and was in older versions, that its absence does not count against Unbound.
/// With `prefetch-key` it asks for keys and data at the same time, and still waits for neither.
const UNBOUND: ResolverSoftware = ResolverSoftware {
    measured_version: [1, 17],
    iterating: Asking {
        checking_disabled: Always,
        cookies: Never,
        mixed_case: Seldom,
        ns_probes: Seldom,
        address_probes: Either,
        ds_queries: Either,
        keys_before_data: Never,
    },
    forwarding: Asking { checking_disabled: Seldom, mixed_case: Seldom, ..FORWARDER },
    verifying: Verifying {
        on_demand: true,
        ns_beside_answer: None,
        referral_proofs: true,
        repeated_ds: false,
        key_passes: 1,
        denied_ns_probes: true,
    },
};

/// Measured with 9.18.49. The settings are `send-cookie` and `qname-minimization`. It sets CD
/// towards forwarders, and for clients that set it (`lib/dns/resolver.c`). Under
/// `stale-answer-client-timeout 0` it got 107 referrals again, and verified the DS of none.
const BIND: ResolverSoftware = ResolverSoftware {
    measured_version: [9, 18],
    iterating: Asking {
        checking_disabled: Seldom,
        cookies: Usually,
        mixed_case: Never,
        ns_probes: Either,
        address_probes: Never,
        ds_queries: Usually,
        keys_before_data: Never,
    },
    forwarding: Asking { checking_disabled: Either, cookies: Usually, ..FORWARDER },
    verifying: Verifying {
        on_demand: false,
        ns_beside_answer: Some(false),
        referral_proofs: false,
        repeated_ds: false,
        key_passes: 1,
        denied_ns_probes: true,
    },
};

/// Measured with 5.6.0. The settings are the flags `NO_0X20` and `NO_MINIMIZE`. Later versions
/// leave CD clear when they forward (`query_finalize` in its library). `trust_chain_check` makes
/// every query wait for the keys of its zone.
const KNOT: ResolverSoftware = ResolverSoftware {
    measured_version: [5, 6],
    iterating: Asking {
        checking_disabled: Always,
        cookies: Never,
        mixed_case: Usually,
        ns_probes: Usually,
        address_probes: Never,
        ds_queries: Either,
        keys_before_data: NearlyAlways,
    },
    forwarding: Asking { mixed_case: Usually, keys_before_data: NearlyAlways, ..FORWARDER },
    verifying: Verifying {
        on_demand: false,
        ns_beside_answer: Some(true),
        referral_proofs: true,
        repeated_ds: true,
        key_passes: 2,
        denied_ns_probes: false,
    },
};

/// Measured with 4.8.8. The setting is `qname-minimization`. It sets CD exactly when it sets RD and
/// DNSSEC is on (`lwres.cc`). From 5.4 it can send cookies (`outgoing.cookies`). That other
/// versions may fetch keys first is assumed.
const PDNS: ResolverSoftware = ResolverSoftware {
    measured_version: [4, 8],
    iterating: Asking {
        checking_disabled: Never,
        cookies: Seldom,
        mixed_case: Never,
        ns_probes: Never,
        address_probes: Usually,
        ds_queries: Either,
        keys_before_data: Seldom,
    },
    forwarding: Asking { cookies: Seldom, keys_before_data: Seldom, ..FORWARDER },
    verifying: Verifying {
        on_demand: false,
        ns_beside_answer: Some(true),
        referral_proofs: true,
        repeated_ds: true,
        key_passes: 1,
        denied_ns_probes: true,
    },
};

impl ResolverSoftware {
    /// The row of a resolver.
    #[inline]
    pub const fn of(resolver: Resolver) -> &'static Self {
        match resolver {
            Resolver::Unbound => &UNBOUND,
            Resolver::Bind => &BIND,
            Resolver::Knot => &KNOT,
            Resolver::Pdns => &PDNS,
        }
    }
}
