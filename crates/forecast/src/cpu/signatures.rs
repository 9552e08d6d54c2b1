//! What the cryptographic library spends on a resolver's verifications under a plan.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use dnsgauge_algorithms::{Algorithm, Plan};
use dnsgauge_profile::{KeyClass, KeyRole, Level, Profile, Workload};
use serde::Serialize;

use super::ladders::NewLadders;
use super::prices::{Bill, Prices};
use super::{OtherWork, Verifications};
use crate::Scope;
use crate::adoption::Reach;

/// The verifications of KSKs below the TLDs, which Hageman (2015, §8.2.1) counts as saved.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct KeySaving {
    /// How many they are.
    pub verifications: u64,
    /// Their share of the cost of all verifications, if that is known.
    pub share_of_verification_cost: Option<f64>,
}

/// The verifications of one plan.
#[derive(Clone, Copy, Default)]
pub(super) struct SignatureWork {
    pub count: f64,
    /// The verifications and the seconds that take the place of one of today's verifications.
    pub count_each: f64,
    pub seconds_each: Option<f64>,
    /// Those of the verifications that use ECDSA.
    pub ecdsa_each: f64,
    /// That time as a multiple of today's.
    pub factor: Option<f64>,
    pub saving: Option<KeySaving>,
}

/// Prices the verifications of the captured resolvers. Plans may do so side by side.
#[derive(Clone, Copy)]
pub(crate) struct SignatureCosts<'a, 'host> {
    pub profile: &'a Profile,
    pub today: &'a Verifications,
    pub prices: &'a Mutex<Prices<'host>>,
    pub reach: Reach<'a>,
}

impl<'host> SignatureCosts<'_, 'host> {
    /// The seconds that a plan adds to all of today's verifications, if that is known.
    pub fn added_seconds(&self, plan: &Plan) -> Option<f64> {
        let [plan, today] = [plan, &Plan::Current].map(|plan| self.bill(plan, |_, _| true).total());
        Some(plan? - today?).filter(|_| !self.prices().host.is_relative())
    }

    /// `scale` is the multiple of today's exchanges, which the other `work` holds already.
    pub(super) fn under(&self, plan: &Plan, work: OtherWork, scale: f64) -> SignatureWork {
        let (mut bill, today) =
            (self.bill(plan, |_, _| true), self.bill(&Plan::Current, |_, _| true));
        bill.other = work.cost(&mut self.prices()).map(|cost| cost / scale);
        let keys = self.bill(plan, |class, scope| {
            class.role == KeyRole::Ksk
                && class.zone.level == Level::Lower
                && scope.covers(class.zone)
        });
        let share =
            |part: Bill, whole: Bill| Some(part.total()? / whole.total().filter(|&w| w > 0.0)?);
        let each = |total: f64| if today.count > 0.0 { total / today.count } else { 0.0 };
        SignatureWork {
            count: bill.count * scale,
            count_each: each(bill.count),
            ecdsa_each: each(bill.ecdsa),
            seconds_each: bill.total().filter(|_| !self.prices().host.is_relative()).map(each),
            factor: share(bill, today),
            saving: Some(KeySaving {
                verifications: (keys.count * scale).round() as u64,
                share_of_verification_cost: share(keys, bill),
            }),
        }
    }

    fn prices(&self) -> MutexGuard<'_, Prices<'host>> {
        self.prices.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn bill(&self, plan: &Plan, wanted: impl Fn(&KeyClass, Scope) -> bool) -> Bill {
        // Summed first, so that zones which were chosen and are not in scope change no rounding.
        let mut work: BTreeMap<KeyClass, Workload> = BTreeMap::new();
        for (&(mut class), &workload) in &self.profile.verifications.by_key {
            class.zone.chosen &= self.reach.scope.chosen;
            *work.entry(class).or_default() += workload;
        }
        let (mut bill, ladders) = (Bill::default(), NewLadders::of(self, plan));
        // Today's bill is not split, so that it rounds alike for every share.
        let reach = if *plan == Plan::Current { self.reach.scope.into() } else { self.reach };
        for (class, workload) in &work {
            for (scope, share) in reach.scopes_of(class).filter(|it| wanted(class, it.0)) {
                let count = self.today.of(workload) * share;
                let has_macs =
                    scope.covers(class.zone) && plan.is_symmetric_at(class.zone.level as usize);
                if count == 0.0
                    || has_macs
                    || *plan == Plan::Unsigned && loses_its_chain(class, scope)
                {
                    continue;
                }
                bill.add(count, self.price(plan, class, scope, ladders));
                bill.ecdsa += if uses_ecdsa(plan, class, scope) { count } else { 0.0 };
            }
        }
        bill
    }

    fn price(
        &self,
        plan: &Plan,
        class: &KeyClass,
        scope: Scope,
        ladders: Option<NewLadders>,
    ) -> Option<f64> {
        if keeps_its_key(plan, class, scope) {
            return self.prices().of_key(class.key);
        } else if let Some(ladders) = ladders.filter(|_| class.role == KeyRole::Zsk) {
            return ladders.price(plan, class.zone.level, &mut self.prices());
        }
        self.prices().of_dearest(signers(plan, class.role))
    }
}

fn keeps_its_key(plan: &Plan, class: &KeyClass, scope: Scope) -> bool {
    plan.schemes().is_empty() || !scope.covers(class.zone)
}

fn signers(plan: &Plan, role: KeyRole) -> impl Iterator<Item = &Algorithm> {
    plan.schemes().iter().map(move |scheme| match role {
        KeyRole::Ksk => scheme.ksk(),
        KeyRole::Zsk => scheme.zsk(),
    })
}

/// Its numbers are 13 and 14 (RFC 6605 §7).
fn uses_ecdsa(plan: &Plan, class: &KeyClass, scope: Scope) -> bool {
    let is_ecdsa = |number| matches!(number, Some(13 | 14));
    match keeps_its_key(plan, class, scope) {
        true => is_ecdsa(Some(class.key.algorithm)),
        false => signers(plan, class.role).any(|it| is_ecdsa(it.number)),
    }
}

/// Nothing below an unsigned zone is verified (RFC 4035 §5.2).
fn loses_its_chain(class: &KeyClass, scope: Scope) -> bool {
    scope.covers(class.zone)
        || scope.covers_all(Level::Root)
        || scope.covers_all(Level::Tld) && class.zone.level == Level::Lower
}
