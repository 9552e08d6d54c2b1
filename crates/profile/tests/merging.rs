//! Merging Profiles whose tables overflow, so that rare entries are combined.
//!
//! Which rare entries survive then depends on the order. Totals must not, and shares only slightly.

use std::collections::BTreeMap;

use dnsgauge_profile::{
    Bytes, Delivery, Kind, Layout, LayoutKey, Leg, Profile, Roles, RrSet, Tally, ZoneLayout,
};

const PARTS: usize = 4;
const FREQUENT: u64 = 10_000;

/// Exchanges and bytes, by the facts that combining never mixes.
type Totals = BTreeMap<(Leg, Kind, Delivery, bool), (u64, u64)>;

fn random_exchange(random: &mut fastrand::Rng) -> ZoneLayout {
    let mut key = ZoneLayout::default();
    key.zone.set_wire(&[1, random.u8(b'a'..=b'z'), 0]);
    let head = &mut key.layout.head;
    head.leg = Leg::ALL[random.usize(..2)];
    head.kind = [Kind::Positive, Kind::Referral, Kind::Dnskey][random.usize(..3)];
    head.delivery = if random.u8(..20) == 0 { Delivery::Retried } else { Delivery::Udp };
    head.question = Bytes(random.u32(17..80));
    let signatures = Roles { ksk: 0, zsk: random.u16(..3) };
    key.layout.rrsets.push(RrSet {
        data: Bytes(random.u32(20..2000)),
        signatures,
        ..RrSet::default()
    });
    key
}

fn add(profile: &mut Profile, key: &ZoneLayout, count: u64) {
    let tally = Tally { count, bytes: count * key.layout.size().count(), combined: 0 };
    profile.layouts.add(&key.layout, tally);
    profile.zones.add(key, tally);
}

fn totals<'a>(rows: impl Iterator<Item = (&'a Layout, Tally)>) -> Totals {
    let mut totals = Totals::new();
    for (layout, tally) in rows {
        let head = layout.head;
        let sum = totals.entry((head.leg, head.kind, head.delivery, layout.signatures() > 0));
        let (count, bytes) = sum.or_default();
        (*count, *bytes) = (*count + tally.count, *bytes + tally.bytes);
    }
    totals
}

fn merged<'a>(parts: impl IntoIterator<Item = &'a Profile>) -> Profile {
    let mut sum = Profile::default();
    parts.into_iter().for_each(|part| assert!(sum.merge(part).is_ok()));
    sum
}

#[test]
fn above_the_limit_any_order_keeps_totals_exact_and_shares_within_one_percent() {
    let mut random = fastrand::Rng::with_seed(16);
    let frequent = random_exchange(&mut random);
    let mut parts = vec![Profile::default(); PARTS];
    for part in &mut parts {
        add(part, &frequent, FREQUENT);
        for _ in 0..Layout::MAX_KEYS / 3 {
            add(part, &random_exchange(&mut random), random.u64(1..4));
        }
        assert_eq!(part.layouts.total().combined, 0, "each part must hold the exact counts");
    }
    let exact = || parts.iter().flat_map(|part| part.layouts.iter());
    let above = |rows: &mut dyn Iterator<Item = (&Layout, Tally)>, limit| -> u64 {
        rows.filter(|row| row.0.size() > Bytes(limit)).map(|row| row.1.count).sum()
    };

    let in_pairs = [merged([&parts[2], &parts[0]]), merged([&parts[3], &parts[1]])];
    for sum in [merged(&parts), merged(parts.iter().rev()), merged(&in_pairs)] {
        assert!(sum.layouts.total().combined > 0 && sum.zones.total().combined > 0);
        assert!(sum.layouts.iter().count() <= Layout::MAX_KEYS);
        assert!(sum.zones.iter().count() <= ZoneLayout::MAX_KEYS);

        let by_zone = || sum.zones.iter().map(|(key, tally)| (&key.layout, tally));
        assert_eq!(totals(sum.layouts.iter()), totals(exact()));
        assert_eq!(totals(by_zone()), totals(exact()));
        let kept = sum.layouts.iter().find(|row| *row.0 == frequent.layout).unwrap().1;
        assert_eq!(kept.count, PARTS as u64 * FREQUENT);

        // These are the shares that fall back to TCP under each UDP limit.
        for limit in [512, 1232, 1400] {
            let truth = above(&mut exact(), limit);
            for found in [above(&mut sum.layouts.iter(), limit), above(&mut by_zone(), limit)] {
                assert!(found.abs_diff(truth) <= truth / 100, "{limit}: {found} for {truth}");
            }
        }
    }
}
