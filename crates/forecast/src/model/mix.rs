//! What a mean verification costs under a plan, given the Model's mix of keys.

use dnsgauge_algorithms::{Catalogue, KeyScheme, Plan};
use dnsgauge_profile::KeyType;

use super::{KskShare, Model};
use crate::cpu::{Bill, Prices};

/// Hageman's table 8.2, for Models that have none of their own.
const PUBLISHED: KskShare = KskShare { all: 0.069_502, below_tlds: 0.0681 };

/// What a plan makes of each verification that the Model gives.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mix {
    /// The share that remains.
    pub kept: f64,
    /// The seconds that each of those takes, if the Host says.
    pub seconds: Option<f64>,
}

impl Model {
    pub(super) fn ksk_share_or_published(&self) -> KskShare {
        self.ksk_share.unwrap_or(PUBLISHED)
    }

    pub(super) fn mix(&self, plan: &Plan, prices: &mut Prices<'_>) -> Mix {
        let ksk = self.ksk_share_or_published();
        let mut bill = Bill::default();
        let kept = match plan {
            Plan::Unsigned => return Mix { kept: 0.0, seconds: Some(0.0) },
            Plan::Symmetric(_) => return Mix { kept: 1.0, seconds: None },
            Plan::Current => {
                let catalogue = Catalogue::builtin();
                for (name, &share) in &self.algorithms {
                    let bits = name.strip_prefix("rsa").and_then(|bits| bits.parse().ok());
                    let rsa = bits.and_then(|bits| prices.of_key(KeyType { algorithm: 8, bits }));
                    bill.add(share, rsa.or_else(|| prices.of(&catalogue.find(name).ok()?)));
                }
                1.0
            }
            Plan::Signed(schemes) => {
                let is_combined = schemes.iter().all(|it| matches!(it, KeyScheme::Combined(_)));
                let saved = if is_combined { ksk.below_tlds } else { 0.0 };
                bill.add(ksk.all - saved, prices.of_dearest(schemes.iter().map(KeyScheme::ksk)));
                bill.add(1.0 - ksk.all, prices.of_dearest(schemes.iter().map(KeyScheme::zsk)));
                1.0 - saved
            }
        };
        let is_priced = bill.count > 0.0 && !prices.host.is_relative();
        Mix { kept, seconds: bill.total().filter(|_| is_priced).map(|total| total / bill.count) }
    }
}
