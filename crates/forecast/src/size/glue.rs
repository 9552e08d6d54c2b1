//! Whether a server sets TC if no in-domain glue fits, which tells the releases of BIND apart.

use std::collections::BTreeMap;

use dnsgauge_profile::{Behaviour, Delivery, Head, Kind, Layout, Profile, Purpose, ServerKey};
use dnsgauge_software::{Glue, Rules};

use super::rules::{part, room};

/// For further servers, the ranges span both releases.
const MAX_SERVERS: usize = 64;

/// The servers whose referrals show it, each with whether it does.
#[derive(Clone, Copy)]
pub(super) struct GlueRules([Option<(u32, bool)>; MAX_SERVERS]);

impl GlueRules {
    pub fn of(profile: &Profile) -> Self {
        let mut shown: BTreeMap<u32, Option<bool>> = BTreeMap::new();
        for (layout, _) in profile.layouts.iter() {
            if let ServerKey::Listed(key) = layout.head.server
                && let Some(truncates) = shown_by(layout, profile)
            {
                // Several machines may share an address, and differ.
                shown.entry(key).or_insert(Some(truncates)).take_if(|known| *known != truncates);
            }
        }
        let mut known = shown.into_iter().filter_map(|(key, truncates)| Some((key, truncates?)));
        Self(std::array::from_fn(|_| known.next()))
    }

    pub fn truncates(&self, head: &Head) -> Option<bool> {
        let mut known = self.0.iter().map_while(|&it| it);
        known.find(|it| head.server == ServerKey::Listed(it.0)).map(|it| it.1)
    }
}

/// Only a referral that had room for everything but its first in-domain glue shows it.
fn shown_by(layout: &Layout, profile: &Profile) -> Option<bool> {
    let head = &layout.head;
    if head.kind != Kind::Referral || head.partial || head.edns_size.is_none() {
        return None;
    }
    let behaviours = profile.servers.behaviours(head.server);
    let has_other_causes =
        behaviours.has(Behaviour::RateLimits) || behaviours.has(Behaviour::TruncatesBelow1232);
    let mut parts = Vec::from_iter(layout.rrsets.iter().map(part));
    match head.delivery {
        Delivery::Retried if !has_other_causes => {}
        Delivery::Udp if parts.iter().all(|it| it.purpose != Purpose::InDomainGlue) => {
            // Fuller referrals to the same zone show the glue that this one lacks.
            let fullest = profile.servers.optional.get(&head.optional?)?;
            parts.extend(fullest.rrsets.iter().map(part));
        }
        _ => return None,
    }
    let is_truncated = |required_glue, limit| {
        Rules { required_glue, ..Rules::STANDARD }.over_udp(&parts, room(head, limit)).is_truncated
    };
    let depends_on_glue = is_truncated(Glue::FirstInDomain, layout.udp_limit())
        && !is_truncated(Glue::None, layout.sure_udp_limit());
    depends_on_glue.then_some(head.delivery == Delivery::Retried)
}
