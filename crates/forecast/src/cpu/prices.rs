//! What one verification costs on a Host.

use std::collections::{BTreeMap, BTreeSet};

use dnsgauge_algorithms::{Algorithm, Catalogue, Host, Operation, Rate, TcpCost};
use dnsgauge_profile::KeyType;
use dnsgauge_software::Program;
use serde::Serialize;

/// The RSA sizes that Hosts usually have.
const RSA_BITS: [u32; 4] = [1024, 2048, 3072, 4096];

/// Up to this share of verifications may lack a cost, and is priced at the mean of the rest.
pub(super) const MAX_UNPRICED: f64 = 0.01;

/// Looks costs up, and remembers which were used and which were lacking.
pub(crate) struct Prices<'a> {
    pub host: &'a Host,
    catalogue: Catalogue,
    pub used: BTreeMap<String, Rate>,
    pub interpolated: BTreeSet<String>,
    pub lacking: BTreeSet<String>,
}

/// The costs that CPU shares rest on.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct HostInUse {
    /// The name of the Host.
    pub name: String,
    /// Its hardware.
    pub description: Option<String>,
    /// How many cores the shares are of.
    pub cores: f64,
    /// The rates that were needed.
    pub verify_rates: Vec<UsedRate>,
    /// The software whose measured costs are used for all but the cryptography.
    pub software: Option<Program>,
    /// Those costs are multiplied by this, as the Host verifies that much more slowly than the machine
    /// that they were measured on. It is unknown if the two have no rate in common.
    pub software_cost_factor: Option<f64>,
    /// The cost of a fallback, if the Host states one in place of the software's.
    pub tcp_fallback: Option<TcpCost>,
}

impl HostInUse {
    pub(crate) fn new(Prices { host, used, .. }: &Prices<'_>, cores: f64) -> Self {
        let used = used
            .iter()
            .map(|(name, rate)| UsedRate { algorithm: name.clone(), rate: rate.clone() });
        Self {
            name: host.name.clone(),
            description: host.description.clone(),
            cores,
            verify_rates: used.collect(),
            software: None,
            software_cost_factor: None,
            tcp_fallback: host.tcp_fallback,
        }
    }
}

/// A rate that a forecast rests on.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct UsedRate {
    /// The algorithm.
    pub algorithm: String,
    /// Its verifications on one core.
    #[serde(flatten)]
    pub rate: Rate,
}

/// The algorithm of a key that was seen on the wire, if the catalogue has its number.
pub fn algorithm_of(key: KeyType, catalogue: &Catalogue) -> Option<Algorithm> {
    let row = catalogue.find(&key.algorithm.to_string()).ok()?;
    match (row.modulus_bits, u32::from(key.bits)) {
        (None, _) => Some(row),
        (Some(_), 0) => None,
        (Some(_), bits) => Some(rsa(&row, bits)),
    }
}

/// The hash is a small part of RSA's cost, so only the size is told apart.
fn rsa(row: &Algorithm, bits: u32) -> Algorithm {
    Algorithm { name: format!("rsa{bits}"), modulus_bits: Some(bits), ..row.clone() }
}

/// The verifications of some keys under a plan.
#[derive(Clone, Copy)]
pub(crate) struct Bill {
    pub count: f64,
    /// Those of them that use ECDSA.
    pub ecdsa: f64,
    unpriced: f64,
    cost: f64,
    /// The cost of the plan's MACs and key fetches, if it is known.
    pub other: Option<f64>,
}

impl Default for Bill {
    fn default() -> Self {
        Self { count: 0.0, ecdsa: 0.0, unpriced: 0.0, cost: 0.0, other: Some(0.0) }
    }
}

impl Bill {
    pub fn add(&mut self, count: f64, price: Option<f64>) {
        self.count += count;
        match price {
            Some(price) => self.cost += count * price,
            None => self.unpriced += count,
        }
    }

    pub fn total(self) -> Option<f64> {
        let verifications = match self.unpriced {
            0.0 => self.cost,
            unpriced if unpriced > MAX_UNPRICED * self.count => return None,
            unpriced => self.cost * self.count / (self.count - unpriced),
        };
        Some(verifications + self.other?)
    }
}

impl<'a> Prices<'a> {
    pub fn new(host: &'a Host) -> Self {
        let (used, interpolated, lacking) = Default::default();
        Self { host, catalogue: Catalogue::builtin(), used, interpolated, lacking }
    }

    /// Seconds of one core, or for a Host of relative costs, its own unit.
    pub fn of(&mut self, algorithm: &Algorithm) -> Option<f64> {
        let price = self.listed(algorithm).or_else(|| self.between_sizes(algorithm));
        if price.is_none() {
            self.lacking.insert(algorithm.name.clone());
        }
        price
    }

    pub fn of_key(&mut self, key: KeyType) -> Option<f64> {
        let Some(algorithm) = algorithm_of(key, &self.catalogue) else {
            self.lacking.insert(format!("algorithm {}", key.algorithm));
            return None;
        };
        self.of(&algorithm)
    }

    /// One signature per RRset is verified (RFC 6840 §5.11), and it may be the most expensive.
    pub fn of_dearest<'b>(
        &mut self,
        algorithms: impl Iterator<Item = &'b Algorithm>,
    ) -> Option<f64> {
        let prices: Vec<_> = algorithms.map(|algorithm| self.of(algorithm)).collect();
        prices.into_iter().try_fold(0.0, |dearest, price| Some(price?.max(dearest)))
    }

    fn listed(&mut self, algorithm: &Algorithm) -> Option<f64> {
        if self.host.is_relative() {
            return self.host.relative_cost(Operation::Verify, algorithm);
        }
        let rate = self.host.verify_rate(algorithm)?;
        Some(1.0 / self.used.entry(algorithm.name.clone()).or_insert(rate).per_second)
    }

    /// RSA's cost is close to a power of its size, so it is a line between two on log scales.
    fn between_sizes(&mut self, algorithm: &Algorithm) -> Option<f64> {
        let bits = algorithm.modulus_bits?;
        let mut point = |size: u32| Some((f64::from(size), self.listed(&rsa(algorithm, size))?));
        let below = RSA_BITS.into_iter().rev().filter(|&size| size < bits).find_map(&mut point)?;
        let above = RSA_BITS.into_iter().filter(|&size| size > bits).find_map(&mut point)?;
        self.interpolated.insert(algorithm.name.clone());
        let power = (above.1 / below.1).ln() / (above.0 / below.0).ln();
        Some(below.1 * (f64::from(bits) / below.0).powf(power))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rsa_sizes_are_interpolated_and_never_extrapolated() {
        let host = Host::bundled("hageman-openssl-1.0.1f").unwrap();
        let mut prices = Prices::new(&host);
        let mut rate = |bits| prices.of_key(KeyType { algorithm: 7, bits }).map(|cost| 1.0 / cost);
        assert_eq!(rate(1024).unwrap().round(), 38_505.0);
        // 1448 is the geometric mean of 1024 and 2048.
        assert!((rate(1448).unwrap() / (38_505f64 * 12_145.0).sqrt() - 1.0).abs() < 1e-3);
        assert_eq!([rate(4096), rate(512), rate(0)], [None; 3]);
        assert_eq!(Vec::from_iter(prices.interpolated), ["rsa1448"]);
    }
}
