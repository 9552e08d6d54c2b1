//! Following referrals to the zone that holds a name (RFC 1034 §5.3.3).

use std::net::IpAddr;

use dnsgauge_wire::{ExtendedError, Name, Type};

use super::data::ds::has_private_algorithm;
use super::data::{Delegation, FinalResponse, Received};
use super::runtime::Runtime;
use super::state::Resolver;
use super::work::Work;

impl<R: Runtime> Resolver<R> {
    pub(super) async fn iterate(
        &self,
        name: Name<'_>,
        rtype: Type,
        avoided: &[IpAddr],
        work: &mut Work,
    ) -> Result<FinalResponse, ExtendedError> {
        // A DS RRset belongs to the parent's side of the zone cut.
        let within = name.parent().filter(|_| rtype == Type::DS).unwrap_or(name);
        let closest = || self.closest_delegation(within);
        let (mut delegation, mut has_renewed) = (closest(), false);
        loop {
            let zone = delegation.zone.name();
            let credential = self.credential(&delegation, name, rtype, work).await;
            let credential = credential.inspect_err(|_| self.expire_soon(&delegation))?;
            let asked =
                self.ask_zone(&delegation, name, rtype, credential.as_deref(), avoided, work).await;
            if matches!(asked, Err(ExtendedError::WRONG_MAC)) && !has_renewed {
                self.renew_ticket(zone);
                (delegation, has_renewed) = (closest(), true);
                continue;
            }
            let (Received { response, sk_status }, server) =
                asked.inspect_err(|_| self.expire_unauthenticated_referrals(zone))?;
            let is_way_down =
                |cut: Name<'_>| cut != zone && within.is_within(cut) && cut.is_within(zone);
            let Some(servers) = response.referral().filter(|set| is_way_down(set.owner.name()))
            else {
                return Ok(FinalResponse { response, sk_status, delegation, server });
            };
            let mut child =
                Delegation::of_referral(&response, servers, &delegation, self.seconds());
            child.may_have_bootstrap_key |= self
                .anchor(child.zone.name())
                .is_some_and(|it| it.0 == child.zone && has_private_algorithm(&it.1));
            child.sk_cut = sk_status
                .map(|it| self.sk_cut(it, child.zone.name(), &response.authority))
                .transpose()?;
            if let Some(cut) = &child.sk_cut {
                child.expires = child.expires.min(cut.valid_until());
            }
            delegation = self.cache_delegation(child);
        }
    }
}
