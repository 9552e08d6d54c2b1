//! What a resolver counts.

use std::cell::Cell;

macro_rules! counters {
    ($($variant:ident $name:literal $help:literal;)*) => {
        /// One thing that is counted.
        #[derive(Clone, Copy, Debug)]
        pub enum Counter {
            $(#[doc = $help] $variant,)*
        }

        const ALL: &[(&str, &str)] = &[$((concat!("dnsgauge_resolver_", $name, "_total"), $help),)*];
    };
}

counters! {
    Queries "queries" "Queries from clients.";
    Refused "refused" "Queries that were malformed, unsupported or not allowed.";
    CacheHits "cache_hits" "Queries that were answered from the cache at once.";
    Secure "secure_answers" "Answers that validated.";
    Insecure "insecure_answers" "Answers without a chain of trust.";
    Bogus "bogus_answers" "Answers that failed validation.";
    Failed "failures" "Queries for which no answer was found.";
    Truncated "truncated_answers" "Answers that did not fit their transport.";
    UpstreamUdp "upstream_udp_queries" "Queries to servers over UDP.";
    Fallbacks "upstream_tcp_fallbacks" "Truncated replies that were asked again over TCP.";
    Timeouts "upstream_timeouts" "Queries to servers that got no reply.";
    SocketFailures "upstream_socket_failures" "Queries to servers for which no socket could be opened.";
    UpstreamBytes "upstream_response_bytes" "Bytes of DNS messages from servers.";
    Verifications "verifications" "Signatures that were verified, or tried with a key.";
    FailedVerifications "failed_verifications" "Those that were wrong.";
    FirstCertificates "sk_first_certificates" "Certificates that were got under a bootstrap key.";
    FailedMacs "sk_failed_macs" "Replies whose MAC was missing or wrong.";
    KeyFetches "key_fetches" "Attempts to fetch a key out of band, one for each URL.";
    FailedKeyFetches "failed_key_fetches" "Those that failed, or were given up.";
    KeyBytes "key_bytes" "Bytes of keys that were fetched and matched their digest.";
}

/// The name of the one gauge.
pub const CACHE_BYTES: &str = "dnsgauge_resolver_cache_bytes";

impl Counter {
    /// Its name for Prometheus.
    pub fn name(self) -> &'static str {
        ALL[self as usize].0
    }
}

/// The values of all counters.
#[derive(Default)]
pub struct Counters([Cell<u64>; ALL.len()]);

impl Counters {
    /// The value of one counter.
    pub fn get(&self, counter: Counter) -> u64 {
        self.0[counter as usize].get()
    }

    /// Writes all counters and the gauge in Prometheus's text format.
    pub fn to_prometheus(&self, cache_bytes: usize) -> String {
        let lines = ALL.iter().zip(&self.0).map(|((name, help), count)| {
            format!("# HELP {name} {help}\n# TYPE {name} counter\n{name} {}\n", count.get())
        });
        let gauge = format!(
            "# HELP {CACHE_BYTES} About what the caches hold.\n# TYPE {CACHE_BYTES} gauge\n{CACHE_BYTES} {cache_bytes}\n"
        );
        lines.chain([gauge]).collect()
    }

    pub(super) fn add(&self, counter: Counter, count: usize) {
        self.0[counter as usize].update(|sum| sum + count as u64);
    }
}
