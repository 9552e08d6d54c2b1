//! The time that a signer takes for all signatures of a zone.

use dnsgauge_algorithms::{Algorithm, Host, KeyScheme, Plan, Rate};
use serde::Serialize;

use super::signers::{SignerOnHost, SignerSoftware};

/// What a zone's signatures cost on a Host.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SigningCost {
    /// The time to make all signatures: the cryptography, and the signer's own work for each.
    pub signing_seconds: Option<f64>,
    /// The part of that time which the cryptography takes.
    pub cryptography_seconds: Option<f64>,
    /// Answers that can be signed on the fly, each with one RRset.
    pub on_the_fly_answers_per_second: Option<f64>,
    /// Negative responses that can be signed on the fly, each with an SOA and an NSEC (RFC 9824).
    pub on_the_fly_denials_per_second: Option<f64>,
    /// The rate of each ZSK's algorithm on one core, in the signer's library.
    pub sign_rates: Vec<Option<Rate>>,
}

impl SigningCost {
    /// `sets` holds the number of RRsets that a ZSK signs, and the number that a KSK signs.
    pub fn new(
        plan: &Plan,
        sets: [u64; 2],
        software: SignerSoftware,
        host: &Host,
        cores: f64,
    ) -> Self {
        let signer = SignerOnHost::new(software, host);
        let seconds = |key: fn(&KeyScheme) -> &Algorithm, rrsets: f64| {
            let mut keys = plan.schemes().iter().map(key);
            Some(keys.try_fold(0.0, |sum, it| Some(sum + signer.seconds_for(it, rrsets)?))? / cores)
        };
        let [zsk_sets, ksk_sets] = sets.map(|count| count as f64);
        let whole = seconds(KeyScheme::zsk, zsk_sets).zip(seconds(KeyScheme::ksk, ksk_sets));
        let (zsk, cryptography) = (seconds(KeyScheme::zsk, 1.0), whole.map(|it| it.0 + it.1));
        let signatures = (zsk_sets + ksk_sets) * plan.schemes().len() as f64;
        let [for_cryptography, for_own_work] = software.busy_cores(cores);
        let own_work = signatures * signer.own_work_seconds() / for_own_work;
        let per_second = zsk.filter(|&seconds| seconds > 0.0).map(f64::recip);
        Self {
            signing_seconds: cryptography
                .map(|seconds| seconds * cores / for_cryptography + own_work),
            cryptography_seconds: cryptography,
            on_the_fly_answers_per_second: per_second,
            on_the_fly_denials_per_second: per_second.map(|rate| rate / 2.0),
            sign_rates: plan.schemes().iter().map(|scheme| signer.rate(scheme.zsk())).collect(),
        }
    }
}
