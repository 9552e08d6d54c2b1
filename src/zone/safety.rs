//! The safety of one zone, with its own keys or under a plan.

use dnsgauge_algorithms::{Safety, ZoneKey};
use dnsgauge_wire::Name;
use dnsgauge_zone::dnssec::Stripped;

/// Without the safety of a `plan`, the zone is judged by what each of its keys really signs.
pub(super) fn under(plan: Option<&Safety>, origin: Name<'_>, stripped: &Stripped) -> Safety {
    let safety = plan.cloned().unwrap_or_else(|| Safety::of_keys(&keys(stripped)));
    if origin.labels() == 0 { safety } else { safety.below_unseen_parents() }
}

fn keys(stripped: &Stripped) -> Vec<ZoneKey> {
    // The DS RRset is at the parent. It is taken to name the keys with the SEP flag, if any has it.
    let has_entry_point = stripped.roles().any(|key| key.0.is_entry_point() && key.1.is_some());
    let keys = stripped.roles().filter_map(|(key, role)| {
        let [signs_keys, signs_data] = [true, false].map(|it| role.is_some_and(|r| r.signs(it)));
        let has_ds = signs_keys && (key.is_entry_point() || !has_entry_point);
        Some(ZoneKey { algorithm: key.algorithm()?, has_ds, signs_keys, signs_data })
    });
    keys.collect()
}
