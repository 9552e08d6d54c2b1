//! Hosts: the CPU time that one core needs for a signature, a verification and a TCP fallback.

mod bundled;
mod cost;
mod file;

use serde::Serialize;

use self::cost::stands_for;
pub use self::cost::{Cost, Figure, Operation, RelativeCost, Source, TcpCost};
pub use self::file::HostError;
use crate::Algorithm;

/// The costs of one machine. A cost that it lacks is unknown.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Host {
    /// The name that reports show.
    pub name: String,
    /// The hardware, and where the figures come from.
    pub description: Option<String>,
    /// Rates, by algorithm and implementation.
    pub costs: Vec<Cost>,
    /// Costs of which only the ratios are known. They never give a rate.
    pub relative_costs: Vec<RelativeCost>,
    /// The extra CPU time that a resolver spends on one retry over TCP.
    pub tcp_fallback: Option<TcpCost>,
}

/// Operations per second on one core.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rate {
    /// The rate, which is finite and above zero.
    pub per_second: f64,
    /// The library that did the work.
    pub implementation: String,
    /// Where the figure comes from.
    pub source: Source,
    /// Whether the rate of verification leaves out decoding the key, which resolvers also have to
    /// do.
    pub key_kept: bool,
}

impl Host {
    /// Verifications per second. The rate includes decoding the key, if the Host has that figure.
    pub fn verify_rate(&self, algorithm: &Algorithm) -> Option<Rate> {
        self.rate(Operation::Verify, algorithm)
    }

    /// Returns this Host as a resolver that verifies with `library`, such as "GnuTLS", sees it.
    ///
    /// Where that library has a rate of verification, the other libraries' rates are left out.
    pub fn preferring(&self, library: &str) -> Self {
        let preferred = Vec::from_iter(
            self.costs
                .iter()
                .filter(|it| it.is_by(library) && it.nearest(Operation::Verify).is_some()),
        );
        let mut host = self.clone();
        for cost in host.costs.iter_mut().filter(|cost| !cost.is_by(library)) {
            if preferred.iter().any(|it| it.is_alternative_to(cost)) {
                (cost.verify, cost.verify_kept) = (None, None);
            }
        }
        host.costs.retain(|cost| !cost.is_empty());
        host
    }

    /// Signatures per second.
    pub fn sign_rate(&self, algorithm: &Algorithm) -> Option<Rate> {
        self.rate(Operation::Sign, algorithm)
    }

    /// Returns OpenSSL's rate, because most resolvers use it, or else the first that is listed.
    ///
    /// The hash is a small part of RSA's cost, so any RSA row with the same modulus size applies.
    pub fn rate(&self, operation: Operation, algorithm: &Algorithm) -> Option<Rate> {
        self.rate_by_name(operation, &algorithm.name, algorithm.modulus_bits)
    }

    /// Like [`rate`](Self::rate), for an algorithm that need not be in the catalogue.
    pub fn rate_by_name(
        &self,
        operation: Operation,
        name: &str,
        bits: Option<u32>,
    ) -> Option<Rate> {
        let (cost, (figure, found)) = self
            .costs
            .iter()
            .filter(|cost| cost.algorithm == name || bits.is_some() && cost.modulus_bits == bits)
            .filter_map(|cost| Some((cost, cost.nearest(operation)?)))
            .min_by_key(|(cost, _)| (!cost.is_openssl(), cost.algorithm != name))?;
        Some(Rate {
            per_second: figure.per_second,
            implementation: cost.implementation.clone(),
            source: cost.source,
            key_kept: found == Operation::VerifyKept,
        })
    }

    /// A cost in the unit that the Host's other relative costs share.
    pub fn relative_cost(&self, operation: Operation, algorithm: &Algorithm) -> Option<f64> {
        let rows = self.relative_costs.iter();
        rows.filter(|row| stands_for(&row.algorithm, row.modulus_bits, algorithm))
            .find_map(|row| row.of(operation))
    }

    /// Whether the Host has only relative costs, and so cannot give a share of a CPU.
    pub fn is_relative(&self) -> bool {
        self.costs.is_empty() && !self.relative_costs.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalogue;

    const SEVERAL: &str = r#"
        schema = "dnsgauge.host/1"
        name = "several"
        [[cost]]
        algorithm = "RSASHA256"
        implementation = "AWS-LC"
        source = "measured"
        sign = { per_second = 1 }
        verify = { per_second = 2 }
        verify_kept = { per_second = 3 }
        [[cost]]
        algorithm = "rsa2048"
        implementation = "OpenSSL 3.0.19"
        source = "imported"
        verify_kept = { per_second = 4 }
        [[cost]]
        algorithm = "ML-DSA-44"
        implementation = "AWS-LC"
        source = "measured"
        verify = { per_second = 5 }
        verify_kept = { per_second = 6 }
    "#;

    fn find(name: &str) -> Algorithm {
        Catalogue::builtin().find(name).unwrap()
    }

    #[test]
    fn openssl_is_preferred_where_it_has_the_operation() {
        let host = Host::parse(SEVERAL).unwrap();
        let verify = |name| host.verify_rate(&find(name)).map(|r| (r.per_second, r.key_kept));
        assert_eq!(verify("rsa2048"), Some((4.0, true)));
        assert_eq!(verify("mldsa44"), Some((5.0, false)));
        assert_eq!(host.sign_rate(&find("rsa2048")).unwrap().implementation, "AWS-LC");
        assert_eq!(host.sign_rate(&find("mldsa44")), None);
    }

    #[test]
    fn a_preferred_library_verifies_where_it_has_a_rate() {
        let gnutls = "[[cost]]\nalgorithm = 'rsasha512'\nimplementation = 'GnuTLS 3.7.9'\n\
                      source = 'measured'\nverify = { per_second = 7 }";
        let host = Host::parse(&format!("{SEVERAL}{gnutls}")).unwrap();
        let rates = |host: &Host| {
            ["rsa2048", "mldsa44"].map(|name| host.verify_rate(&find(name)).unwrap().per_second)
        };
        assert_eq!(rates(&host), [4.0, 5.0]);
        assert_eq!(rates(&host.preferring("OpenSSL")), [4.0, 5.0]);
        assert_eq!(rates(&host.preferring("GnuTLS")), [7.0, 5.0]);
        assert_eq!(host.preferring("GnuTLS").sign_rate(&find("rsa2048")).unwrap().per_second, 1.0);
        assert_eq!(host.preferring("Botan"), host);
    }

    #[test]
    fn rsa_is_found_by_modulus_size_alone() {
        let host = Host::parse(SEVERAL).unwrap();
        assert_eq!(host.verify_rate(&find("rsasha1")).unwrap().per_second, 4.0);
        assert_eq!(host.verify_rate(&find("rsa1536")), None);
        assert_eq!(host.verify_rate(&find("ed25519")), None);
    }

    #[test]
    fn relative_costs_give_ratios_and_no_rate() {
        let host = Host::bundled("beernink").unwrap();
        let (falcon, rsa) = (find("falcon512-2020"), find("rsa2048"));
        let cost = |algorithm| host.relative_cost(Operation::Sign, algorithm);
        assert_eq!([cost(&falcon), cost(&rsa)], [Some(21.7), Some(206.0)]);
        assert!(host.is_relative() && host.verify_rate(&rsa).is_none());
        assert_eq!(cost(&find("ed25519")), None);
    }
}
