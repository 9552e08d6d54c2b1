//! Estimating what could not be timed on a machine, from what could.

use dnsgauge_statistics::median;

use super::{Cost, Figure, Host, Operation, Source};

impl Host {
    /// How many times as long this machine takes as `reference`, unless they share no rate that was
    /// timed. It is the median over the verifications that both have for the same library.
    ///
    /// The papers' rates and those of OpenSSL 1.0 are left out, as old code is slow on any machine.
    pub fn slowness(&self, reference: &Self) -> Option<f64> {
        let is_current = |it: &&Cost| {
            matches!(it.source, Source::Measured | Source::Imported)
                && !it.implementation.starts_with("OpenSSL 1.0")
        };
        let mut ratios = Vec::new();
        for own in self.costs.iter().filter(is_current) {
            let library = own.implementation.split(' ').next().filter(|it| !it.is_empty());
            let is_alike = |it: &&Cost| {
                library.is_some_and(|name| it.is_by(name)) && it.is_alternative_to(own)
            };
            ratios.extend(reference.costs.iter().filter(is_alike).find_map(|theirs| {
                let ratio = |of| Some(theirs.figure(of)?.per_second / own.figure(of)?.per_second);
                let alike = ratio(Operation::Verify).or(ratio(Operation::VerifyKept));
                alike.or(Some(verify_rate(theirs)? / verify_rate(own)?))
            }));
        }
        ratios.sort_unstable_by(f64::total_cmp);
        median(&ratios)
    }

    /// Gives `library` a rate of verifying for each algorithm of this Host that lacks one.
    ///
    /// The rate is that of the library which this Host has, times the ratio of the two on
    /// `reference`, and is marked as assumed. Where `reference` lacks either, nothing is added.
    pub fn add_scaled_rates(&mut self, library: &str, reference: &Self) {
        for own in self.costs.clone() {
            let mut verifying = self.costs.iter().filter(|it| verify_rate(it).is_some());
            if !verifying.any(|it| it.is_by(library) && it.is_alternative_to(&own)) {
                self.costs.extend(scaled(&own, library, reference));
            }
        }
    }
}

fn verify_rate(cost: &Cost) -> Option<f64> {
    Some(cost.nearest(Operation::Verify)?.0.per_second)
}

fn scaled(own: &Cost, library: &str, reference: &Host) -> Option<Cost> {
    let own_library =
        own.implementation.split(' ').next().filter(|_| own.source != Source::Assumed)?;
    // For RSA, the nearest size of modulus gives the ratio.
    let on_reference = |library: &str| {
        let rows = reference.costs.iter().filter(|it| it.is_by(library));
        let distances = rows.filter_map(|it| match it.modulus_bits.zip(own.modulus_bits) {
            Some((theirs, ours)) => Some((theirs.abs_diff(ours), it)),
            None => (it.algorithm == own.algorithm).then_some((0, it)),
        });
        distances.min_by_key(|pair| pair.0).map(|pair| pair.1)
    };
    let (wanted, operation) = on_reference(library)?.nearest(Operation::Verify)?;
    let ratio = wanted.per_second / verify_rate(on_reference(own_library)?)?;
    let mut cost = Cost {
        implementation: format!("{library}, scaled from {}", own.implementation),
        source: Source::Assumed,
        keygen: None,
        sign: None,
        verify: None,
        verify_kept: None,
        ..own.clone()
    };
    *cost.figure_mut(operation) =
        Some(Figure { per_second: verify_rate(own)? * ratio, deviation: None, runs: None });
    Some(cost)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalogue;

    fn host(rows: &[(&str, &str, f64)]) -> Host {
        let row = |&(algorithm, implementation, rate): &(&str, &str, f64)| {
            let algorithm = Catalogue::builtin().find(algorithm).unwrap();
            let verify = Figure::of_runs(&[rate]);
            Cost { verify, ..Cost::new(&algorithm, implementation, Source::Measured) }
        };
        Host { costs: rows.iter().map(row).collect(), ..Host::default() }
    }

    #[test]
    fn a_machine_is_as_slow_as_the_middle_one_of_the_rates_that_it_shares() {
        let reference = Host::bundled("reference").unwrap();
        assert_eq!(reference.slowness(&reference), Some(1.0));
        let rows = ["ed25519", "rsa2048", "ecdsap256"].map(|it| (it, "AWS-LC 5", 600.0));
        let mut other = host(&[
            ("ed25519", "AWS-LC 6", 300.0),
            ("rsa2048", "AWS-LC 6", 200.0),
            ("ecdsap256", "AWS-LC 6", 1.0),
            ("ecdsap256", "Botan 3", 1.0),
        ]);
        assert_eq!(other.slowness(&host(&rows)), Some(3.0));
        other.costs.iter_mut().for_each(|it| it.source = Source::Stated);
        assert_eq!(other.slowness(&host(&rows)), None);
        assert_eq!(Host::bundled("rpi3-openssl-1.1.0e").unwrap().slowness(&reference), None);
    }

    #[test]
    fn only_a_rate_that_is_lacking_is_scaled_and_it_says_so() {
        let reference = host(&[
            ("mldsa44", "AWS-LC 5", 100.0),
            ("mldsa44", "OpenSSL 4", 20.0),
            ("ed25519", "AWS-LC 5", 100.0),
            ("ed25519", "OpenSSL 4", 50.0),
            ("rsa1024", "AWS-LC 5", 100.0),
            ("rsa1024", "OpenSSL 4", 10.0),
            ("rsa4096", "AWS-LC 5", 100.0),
            ("rsa4096", "OpenSSL 4", 200.0),
            ("falcon512", "fn-dsa 0.3", 100.0),
        ]);
        let mut here = host(&[
            ("mldsa44", "AWS-LC 6", 1000.0),
            ("ed25519", "AWS-LC 6", 1000.0),
            ("ed25519", "OpenSSL 3.0", 7.0),
            ("rsa3072", "AWS-LC 6", 1000.0),
            ("falcon512", "fn-dsa 0.3", 9.0),
        ]);
        here.add_scaled_rates("OpenSSL", &reference);
        for (name, per_second, implementation, source) in [
            ("mldsa44", 200.0, "OpenSSL, scaled from AWS-LC 6", Source::Assumed),
            ("ed25519", 7.0, "OpenSSL 3.0", Source::Measured),
            ("rsa3072", 2000.0, "OpenSSL, scaled from AWS-LC 6", Source::Assumed),
            ("falcon512", 9.0, "fn-dsa 0.3", Source::Measured),
        ] {
            let rate = here.verify_rate(&Catalogue::builtin().find(name).unwrap()).unwrap();
            assert_eq!((rate.per_second, rate.source), (per_second, source), "{name}");
            assert_eq!(rate.implementation, implementation);
        }
        assert_eq!(here.costs.len(), 7);
    }
}
