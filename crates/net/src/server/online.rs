//! Signing answers on the fly, with compact denial of existence (RFC 9824).

use std::borrow::Cow;
use std::sync::{Arc, Mutex, PoisonError};

use dnsgauge_signing::{Key, KeyError, Signer};
use dnsgauge_wire::{Name, NameBuf, Query, RrSet, Section, Type, Validity, bitmap};
use dnsgauge_zone::answer::{Answer, Authority, Ending, Item, Owner};
use dnsgauge_zone::dnssec::strip;
use dnsgauge_zone::{Node, Zone};

/// A validator whose clock is this far behind still accepts a new signature.
const CLOCK_SKEW: u32 = 3600;
const VALIDITY: u32 = 8 * 86_400;

/// Every negative response has the SOA, and every validator asks for the keys, so the signatures
/// over those two RRsets are reused for this long.
const SIGNATURE_REUSE_SECONDS: u32 = 3600;

/// Signs the answers of one zone.
pub struct OnlineSigner {
    keys: Arc<[Key]>,
    /// The signatures over the SOA and over the keys, with the time when they were made.
    cached: [Mutex<Option<(u32, RrSet)>>; 2],
}

impl OnlineSigner {
    /// Removes a zone's DNSSEC records, and adds `keys`. The DNSKEY data in `others` is only
    /// published.
    pub fn new(zone: &mut Zone, keys: Arc<[Key]>, others: &[Vec<u8>]) -> Self {
        let ttl = strip(zone).keys.map_or(zone.soa().ttl, |old| old.ttl);
        let all =
            keys.iter().map(|key| key.dnskey().data()).chain(others.iter().map(Vec::as_slice));
        let apex = &mut zone.nodes_mut()[0];
        apex.put(RrSet::new(Type::DNSKEY, ttl, all));
        // No digest can cover signatures that are made later.
        apex.retain(|set| set.rtype != Type::ZONEMD);
        Self { keys, cached: Default::default() }
    }

    /// Adds the proof and the signatures to an answer from the unsigned zone.
    pub(super) fn complete<'a>(
        &self,
        authority: &'a Authority,
        query: &Query<'a>,
        answer: &mut Answer<'a>,
        now: u32,
    ) -> Result<(), KeyError> {
        // A name with a CNAME has an NSEC record of its own (RFC 4035 §2.5).
        let is_cname = |it: &Item<'_>| it.set.rtype == Type::CNAME && it.owner.name() == query.name;
        if query.rtype == Type::NSEC && answer.items.first().is_some_and(is_cname) {
            let last_name = Owner::Borrowed(query.name);
            *answer = Answer { ending: Ending::NoData, items: Vec::new(), last_name };
        }
        add_denial(authority, query, answer);
        let origin = authority.zone().origin();
        let (inception, expiration) = (now.wrapping_sub(CLOCK_SKEW), now.wrapping_add(VALIDITY));
        let signer = Signer::new(origin, &self.keys, Validity { inception, expiration, jitter: 0 });
        // A wildcard is signed under the name that was asked, and so needs no proof (§3.3).
        for item in answer.items.iter_mut().filter(|item| item.is_signed) {
            let sign = || signer.sign_set(item.owner.name(), &item.set);
            let slot = [Type::SOA, Type::DNSKEY].iter().position(|&it| it == item.set.rtype);
            let signatures = match slot.filter(|_| item.owner.name() == origin) {
                None => sign()?,
                Some(slot) => {
                    let mut cached =
                        self.cached[slot].lock().unwrap_or_else(PoisonError::into_inner);
                    match &*cached {
                        Some((made, set)) if now.wrapping_sub(*made) < SIGNATURE_REUSE_SECONDS => {
                            set.clone()
                        }
                        _ => cached.insert((now, sign()?)).1.clone(),
                    }
                }
            };
            item.signatures = Some(Cow::Owned(signatures));
        }
        Ok(())
    }
}

fn add_denial<'a>(authority: &'a Authority, query: &Query<'_>, answer: &mut Answer<'a>) {
    let find = |rtype| {
        answer.items.iter().find(|it| it.section == Section::Authority && it.set.rtype == rtype)
    };
    let (name, types): (_, Vec<Type>) = match (answer.ending, find(Type::NS)) {
        (Ending::NxDomain, _) => (answer.last_name.clone(), vec![Type::NXNAME]),
        (Ending::NoData, _) => {
            let node = source(authority, answer.last_name.name());
            let types = node.into_iter().flat_map(|node| {
                let all = node.sets().iter().map(|set| set.rtype);
                all.filter(|&rtype| rtype == Type::NS || node.is_signed(rtype))
            });
            (answer.last_name.clone(), types.collect())
        }
        (Ending::Referral, Some(cut)) if find(Type::DS).is_none() => {
            (cut.owner.clone(), vec![Type::NS])
        }
        _ => return,
    };
    let (ttl, mut section) = (authority.zone().soa().negative_ttl(), Section::Authority);
    if answer.ending != Ending::Referral && query.rtype == Type::NSEC {
        answer.items.retain(|item| item.section == Section::Answer);
        (section, answer.ending) = (Section::Answer, Ending::Positive);
    } else if answer.ending == Ending::NxDomain && !query.edns.is_some_and(|edns| edns.compact_ok) {
        answer.ending = Ending::NoData;
    }
    let set = Cow::Owned(compact_nsec(name.name(), authority.zone().origin(), types, ttl));
    let owner: Owner<'a> = name;
    let item =
        Item { section, owner, set, ttl, signatures: None, is_signed: true, is_required: true };
    answer.items.insert(answer.items.partition_point(|it| it.section <= section), item);
}

/// Makes an NSEC record that lists the types of one name, and covers no other name.
pub fn compact_nsec(name: Name<'_>, origin: Name<'_>, types: Vec<Type>, ttl: u32) -> RrSet {
    let is_cut = types.contains(&Type::NS) && !types.contains(&Type::SOA);
    let mut data = successor(name, origin, is_cut).name().wire().to_vec();
    bitmap(types.into_iter().chain([Type::RRSIG, Type::NSEC]), &mut data);
    RrSet::new(Type::NSEC, ttl, [data])
}

/// The node of a name, or the wildcard that matches it.
fn source<'a>(authority: &'a Authority, name: Name<'_>) -> Option<&'a Node> {
    let encloser = name.ancestors().find_map(|it| authority.node(it))?;
    match encloser.name() == name {
        true => Some(encloser),
        false => authority.node(encloser.name().child(b"*")?.name()),
    }
}

/// The next name in canonical order; for a cut, the next that is not below it (§3.4, RFC 4471 §3.1.2).
fn successor(name: Name<'_>, origin: Name<'_>, is_cut: bool) -> NameBuf {
    let name = name.to_lowercase();
    let sibling = |name: Name<'_>| {
        let (parent, label) = (name.parent()?, name.first_label());
        parent.child(&[label, &[0]].concat()).or_else(|| {
            let last = label.iter().rposition(|&byte| byte < u8::MAX)?;
            // Upper-case letters sort as lower-case ones, so none is next.
            let next = if label[last] == b'@' { b'[' } else { label[last] + 1 };
            parent.child(&[&label[..last], &[next]].concat())
        })
    };
    let below = name.name().child(&[0]).filter(|_| !is_cut);
    let beside = || name.name().ancestors().take_while(|&it| it != origin).find_map(sibling);
    below.or_else(beside).unwrap_or_else(|| origin.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_name_is_the_nearest_that_can_exist() {
        let long = |first: &str| format!("{first}.{0}.{0}.{0}.a", "x".repeat(63));
        for (name, is_cut, next) in [
            ("B.a".into(), false, r"\000.b.a".into()),
            ("b.a".into(), true, r"b\000.a".into()),
            (long(&"b".repeat(58)), false, long(&("b".repeat(58) + r"\000"))),
            (long(&("b".repeat(57) + r"@\255")), false, long(&("b".repeat(57) + "["))),
        ] {
            let [name, next, origin] =
                [name, next, String::from("a")].map(|it| it.parse::<NameBuf>().unwrap());
            assert_eq!(successor(name.name(), origin.name(), is_cut), next);
        }
    }
}
