//! What a resolver counts.

use std::cell::Cell;

use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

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
    Fallbacks "upstream_tcp_fallbacks" "Truncated responses that were retried over TCP.";
    Timeouts "upstream_timeouts" "Queries to servers that got no response.";
    SocketFailures "upstream_socket_failures" "Queries to servers for which no socket could be opened.";
    UpstreamBytes "upstream_response_bytes" "Bytes of DNS messages from servers.";
    Verifications "verifications" "Signatures that were verified, or tried with a key.";
    FailedVerifications "failed_verifications" "Verifications that failed.";
    FirstCertificates "sk_first_certificates" "SK-DNSSEC certificates that were requested under a bootstrap key.";
    FailedMacs "sk_failed_macs" "Responses whose MAC was missing or wrong.";
    KeyFetches "key_fetches" "Attempts to fetch an out-of-band key, one for each URL.";
    FailedKeyFetches "failed_key_fetches" "Key fetches that failed or were given up.";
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
        let mut registry = Registry::default();
        for ((name, help), count) in ALL.iter().zip(&self.0) {
            // The library adds both endings itself.
            let (name, help) = (name.trim_end_matches("_total"), help.trim_end_matches('.'));
            registry.register(name, help, ConstCounter::new(count.get()));
        }
        registry.register(
            CACHE_BYTES,
            "Estimated memory of the caches",
            ConstGauge::new(cache_bytes as i64),
        );
        let mut page = String::new();
        // Writing to a string cannot fail.
        _ = prometheus_text::encode(&mut page, &registry);
        page
    }

    pub(super) fn add(&self, counter: Counter, count: usize) {
        self.0[counter as usize].update(|sum| sum + count as u64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_has_each_metric_under_its_name_and_type() {
        let counters = Counters::default();
        counters.add(Counter::Queries, 3);
        let page = counters.to_prometheus(70);
        for line in [
            "# HELP dnsgauge_resolver_queries_total Queries from clients.",
            "# TYPE dnsgauge_resolver_queries_total counter",
            "dnsgauge_resolver_queries_total 3",
            "dnsgauge_resolver_key_bytes_total 0",
            "# TYPE dnsgauge_resolver_cache_bytes gauge",
            "dnsgauge_resolver_cache_bytes 70",
        ] {
            assert!(page.lines().any(|it| it == line), "{line} is not in {page}");
        }
    }
}
