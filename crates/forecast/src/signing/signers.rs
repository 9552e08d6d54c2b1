//! What one signature costs in each signer: the cryptography of its library, and its own work.
//!
//! The figures here are multiples of the time that OpenSSL takes for one P-256 signature, so that
//! they follow the speed of a Host. docs/signing-time.md says how they were measured.

use std::sync::LazyLock;

use dnsgauge_algorithms::{Algorithm, Catalogue, Cost, Host, Rate, Source};
use serde::Serialize;

const YARDSTICK: &str = "ecdsap256";

/// The time of a P-256 signature in OpenSSL 3.0, as a multiple of that in AWS-LC.
const OPENSSL_P256_SLOWDOWN: f64 = 1.2;

/// GnuTLS 3.7 with Nettle 3.8, by the size of the modulus. It is far slower at RSA than OpenSSL is.
const GNUTLS_RSA: [(u32, f64); 4] = [(1024, 12.1), (2048, 60.0), (3072, 190.0), (4096, 355.0)];
const GNUTLS_CURVES: [(&str, f64); 4] =
    [("ecdsap256", 2.15), ("ecdsap384", 6.1), ("ed25519", 1.4), ("ed448", 4.8)];

/// Between the sizes above, the cost of RSA grows with about this power of the size.
const RSA_GROWTH: f64 = 2.5;

/// The reference Host has the rates of both OpenSSL and dnsgauge's own libraries, and so gives their ratios.
static REFERENCE: LazyLock<Host> = LazyLock::new(|| Host::bundled("reference").unwrap_or_default());

/// A program that signs zones.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SignerSoftware {
    /// `dnssec-signzone`, which uses OpenSSL.
    Bind,
    /// `knotd` and `kzonesign`, which use GnuTLS.
    Knot,
    /// OpenDNSSEC, which is assumed to cost what BIND does.
    OpenDnssec,
    /// `dnsgauge zone sign`.
    Dnsgauge,
}

impl SignerSoftware {
    /// The name that people use.
    pub fn title(self) -> &'static str {
        match self {
            Self::Bind => "dnssec-signzone",
            Self::Knot => "Knot DNS",
            Self::OpenDnssec => "OpenDNSSEC",
            Self::Dnsgauge => "dnsgauge",
        }
    }

    /// The algorithm whose signing rate shows how fast a Host is at a signer's own work.
    pub fn yardstick() -> Algorithm {
        static P256: LazyLock<Algorithm> = LazyLock::new(|| {
            Catalogue::builtin().find(YARDSTICK).expect("the catalogue has P-256")
        });
        P256.clone()
    }

    /// How many of these cores its cryptography keeps busy, and how many its own work does.
    ///
    /// BIND 9.18 gives each name to a thread at random (`isc_nm_task_enqueue`), so that some wait
    /// while others idle. With n jobs among n queues, n² / (2n − 1) are busy. One task writes the zone.
    pub(super) fn busy_cores(self, cores: f64) -> [f64; 2] {
        match self {
            Self::Bind if cores > 1.0 => [cores * cores / (2.0 * cores - 1.0), 1.0],
            _ => [cores; 2],
        }
    }

    /// The cost of finding an RRset, putting it in canonical form and storing its RRSIG.
    fn own_work(self) -> f64 {
        match self {
            Self::Bind | Self::OpenDnssec => 1.0,
            Self::Knot => 0.3,
            Self::Dnsgauge => 0.1,
        }
    }
}

/// The costs of one signer on one core of a Host.
pub(super) struct SignerOnHost<'a> {
    software: SignerSoftware,
    host: &'a Host,
    /// The seconds of one P-256 signature in OpenSSL, if the Host has a rate for P-256.
    yardstick_seconds: Option<f64>,
}

impl<'a> SignerOnHost<'a> {
    pub fn new(software: SignerSoftware, host: &'a Host) -> Self {
        let rate = openssl_rate(host, &SignerSoftware::yardstick());
        Self { software, host, yardstick_seconds: rate.map(|rate| 1.0 / rate.per_second) }
    }

    /// What the signer spends on each signature, whatever the algorithm.
    ///
    /// A Host without a rate for P-256 is taken to be as fast as the reference Host.
    pub fn own_work_seconds(&self) -> f64 {
        self.software.own_work() * self.yardstick_or_reference()
    }

    /// The time that a key takes to sign so many RRsets. With a ladder it makes one signature, and
    /// two hashes for each RRset, which are assumed to take a twentieth of a P-256 signature.
    pub fn seconds_for(&self, algorithm: &Algorithm, rrsets: f64) -> Option<f64> {
        let signature = 1.0 / self.rate(algorithm)?.per_second;
        Some(match algorithm.ladders {
            Some(_) => signature + rrsets * self.yardstick_or_reference() / 20.0,
            None => rrsets * signature,
        })
    }

    fn yardstick_or_reference(&self) -> f64 {
        let reference = || SignerOnHost::new(self.software, &REFERENCE).yardstick_seconds;
        self.yardstick_seconds.or_else(reference).unwrap_or_default()
    }

    /// The time for one signature with each of some algorithms.
    pub fn cryptography_seconds<'b>(
        &self,
        mut algorithms: impl Iterator<Item = &'b Algorithm>,
    ) -> Option<f64> {
        algorithms.try_fold(0.0, |sum, it| Some(sum + 1.0 / self.rate(it)?.per_second))
    }

    /// Signatures per second in the signer's library.
    pub fn rate(&self, algorithm: &Algorithm) -> Option<Rate> {
        match (self.software, gnutls_cost(algorithm)) {
            (SignerSoftware::Bind | SignerSoftware::OpenDnssec, _) => {
                openssl_rate(self.host, algorithm)
            }
            (SignerSoftware::Knot, Some(multiple)) => Some(Rate {
                per_second: 1.0 / (multiple * self.yardstick_seconds?),
                implementation: "GnuTLS, scaled from P-256".into(),
                source: Source::Assumed,
                key_kept: false,
            }),
            (SignerSoftware::Knot | SignerSoftware::Dnsgauge, _) => self.host.sign_rate(algorithm),
        }
    }
}

/// The Host's rate. If that is of one of dnsgauge's own libraries, which are up to ten times as fast
/// as OpenSSL, it is scaled by the ratio of the two.
fn openssl_rate(host: &Host, algorithm: &Algorithm) -> Option<Rate> {
    let rate = host.sign_rate(algorithm)?;
    let on_reference = |is_wanted: &dyn Fn(&Cost) -> bool| {
        let cost = REFERENCE.costs.iter().find(|cost| cost.is_of(algorithm) && is_wanted(cost))?;
        Some(cost.sign?.per_second)
    };
    let is_same_library = |cost: &Cost| {
        let library = cost.implementation.split(' ').next();
        !cost.is_openssl() && library == rate.implementation.split(' ').next()
    };
    let ratio = on_reference(&Cost::is_openssl).zip(on_reference(&is_same_library));
    let slowdown = match ratio {
        // AWS-LC and OpenSSL are equally fast at RSA, within the noise of the reference Host.
        Some(_) if algorithm.modulus_bits.is_some() => return Some(rate),
        Some(_) if algorithm.name == YARDSTICK => OPENSSL_P256_SLOWDOWN,
        Some((openssl, own)) => own / openssl,
        None => return Some(rate),
    };
    Some(Rate {
        per_second: rate.per_second / slowdown,
        implementation: format!("OpenSSL, scaled from {}", rate.implementation),
        source: Source::Assumed,
        ..rate
    })
}

/// None for an algorithm that Knot DNS does not sign with.
fn gnutls_cost(algorithm: &Algorithm) -> Option<f64> {
    let Some(bits) = algorithm.modulus_bits else {
        return GNUTLS_CURVES.iter().find(|row| row.0 == algorithm.name).map(|row| row.1);
    };
    let (nearest_bits, cost) = GNUTLS_RSA.into_iter().min_by_key(|row| row.0.abs_diff(bits))?;
    Some(cost * (f64::from(bits) / f64::from(nearest_bits)).powf(RSA_GROWTH))
}
