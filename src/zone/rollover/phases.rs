//! The sizes of answers in each phase of a rollover. All of them come from the zone forecast.

use dnsgauge_algorithms::{Catalogue, KeyScheme, Plan};
use dnsgauge_zone::dnssec::keys_of;
use dnsgauge_zone::rollover::{Change, KeyChanges, Side};

use crate::zone::ZonePlanForecast;

/// The forecasts for the [plans](Self::plans) of one rollover.
pub(super) struct Phases<'a> {
    pub keys: &'a KeyChanges,
    pub to: &'a Plan,
    pub forecasts: &'a [ZonePlanForecast; 3],
}

impl Phases<'_> {
    /// Today's plan, one whose keys sign the data as the old and new keys do together, and the new
    /// plan. `signing_today` has the keys that sign the data under `from`.
    pub fn plans(keys: &KeyChanges, from: &Plan, signing_today: &Plan, to: &Plan) -> Vec<Plan> {
        let added = keys.with(Change::Added).filter(|key| key.signs_data());
        let added = added.map(|key| KeyScheme::Single(key.algorithm.clone().into()));
        let both = signing_today.schemes().iter().cloned().chain(added).collect();
        vec![from.clone(), Plan::Signed(both), to.clone()]
    }

    /// The size of the DNSKEY answer when these keys are published.
    pub fn dnskey_bytes(&self, published: Side) -> Option<u64> {
        let [old, _, new] = self.forecasts;
        let today = old.largest_answer("DNSKEY");
        match published {
            Side::Old => today,
            // If nothing is removed, the zone also keeps the spare keys that a plan does not have.
            Side::New if self.removes_keys() => new.largest_answer("DNSKEY"),
            _ => {
                let added = keys_of(self.to).into_iter().zip(&new.sizes.keys).filter(|(key, _)| {
                    self.keys.with(Change::Added).any(|it| (it.role, &it.algorithm) == *key)
                });
                let bytes = added.map(|(_, key)| {
                    key.dnskey_record_bytes
                        + u64::from(key.role.signs(true)) * key.rrsig_record_bytes
                });
                today.map(|today| today + bytes.sum::<u64>()).or(new.largest_answer("DNSKEY"))
            }
        }
    }

    /// The size of the largest other answer when these keys sign.
    pub fn largest_answer_bytes(&self, signing: Side) -> Option<u64> {
        self.of(signing).sizes.answers.iter().map(|it| it.largest.bytes).max()
    }

    /// Whether some other answer fits no message while all keys sign.
    pub fn loses_answers(&self) -> bool {
        self.of(Side::Both).sizes.answers.iter().any(|it| it.share_undeliverable > 0.0)
    }

    /// The forecast with the signatures of these keys.
    pub fn of(&self, signing: Side) -> &ZonePlanForecast {
        &self.forecasts[match signing {
            Side::Old => 0,
            Side::Both => 1,
            Side::New => 2,
        }]
    }

    fn removes_keys(&self) -> bool {
        self.keys.with(Change::Removed).next().is_some()
    }
}

/// The plan that gives a forecast of traffic the old and the new keys at once, and whether it counts
/// a key twice. There is none if the rollover adds no key, or if no plan can name all its keys.
pub(super) fn plan_of_worst_phase(
    keys: &KeyChanges,
    from: &Plan,
    to: &Plan,
    catalogue: &Catalogue,
) -> Option<(Plan, bool)> {
    let is_added = |scheme: &&KeyScheme| {
        let plan = Plan::Signed(vec![(*scheme).clone()]);
        let own = keys_of(&plan);
        keys.with(Change::Added).any(|key| own.contains(&(key.role, &key.algorithm)))
    };
    let added = Vec::from_iter(to.schemes().iter().filter(is_added).cloned());
    let is_upper_bound =
        keys_of(&Plan::Signed(added.clone())).len() > keys.with(Change::Added).count();
    // In traffic, a plan that names only an algorithm gives each zone as many keys as it has today.
    let has_one_key = from.schemes().iter().any(|it| matches!(it, KeyScheme::Combined(_)));
    let spelled = added.iter().map(|scheme| match (scheme, from.schemes().contains(scheme)) {
        (KeyScheme::Single(it), is_repeated) if is_repeated || has_one_key => {
            KeyScheme::Split { ksk: it.clone(), zsk: it.clone() }
        }
        (KeyScheme::Combined(it), true) => KeyScheme::Single(it.clone()),
        _ => scheme.clone(),
    });
    let both = Plan::Signed(from.schemes().iter().cloned().chain(spelled).collect());
    // Traffic forecasts leave unsigned zones unsigned.
    let is_useful = !added.is_empty() && *from != Plan::Unsigned;
    let plan = Plan::parse(&both.to_string(), catalogue).ok().filter(|_| is_useful)?;
    Some((plan, is_upper_bound))
}
