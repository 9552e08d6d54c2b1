//! Looking up key servers. Validating that would need the keys that they hold.
//!
//! Nothing that is learnt here enters a cache that clients are answered from.

use std::net::IpAddr;
use std::rc::Rc;

use dnsgauge_wire::{ExtendedError, Name, Type};

use crate::resolver::delegation::{Delegation, address};
use crate::resolver::iterate::Found;
use crate::resolver::steps::{Data, Step, bytes_of};
use crate::resolver::work::Work;
use crate::resolver::{Key, Outside, Resolver, Security};

const MAX_ALIASES: usize = 8;

/// A forged address cannot be found out, and so is not kept for long.
const MAX_TTL: u32 = 300;

impl<O: Outside> Resolver<O> {
    /// The addresses of one family.
    pub(super) async fn addresses_of(
        &self,
        host: Name<'_>,
        rtype: Type,
        work: &mut Work,
    ) -> Vec<IpAddr> {
        let mut name = host.to_buf();
        for _ in 0..=MAX_ALIASES {
            let Ok(step) = self.step(name.name(), rtype, work).await else { break };
            let sets = step.data.answer.iter().map(|set| &set.records);
            let found = sets.flat_map(|set| set.records().filter_map(|it| address(set.rtype, it)));
            match &step.data.alias {
                Some(alias) => name = alias.clone(),
                None => return found.collect(),
            }
        }
        Vec::new()
    }

    pub(in crate::resolver) async fn unchecked_step(
        &self,
        name: Name<'_>,
        rtype: Type,
        work: &mut Work,
    ) -> Result<Rc<Step>, ExtendedError> {
        let key = Key::new(name, rtype);
        if let Some(step) = self.keys.unchecked.borrow_mut().get(&key, self.seconds()) {
            return Ok(step);
        }
        work.enter(name, rtype)?;
        let found = self.descend(name, rtype, work).await;
        work.leave();
        let Found { response, delegation, .. } = found?;
        let data = Data::of(response, delegation.zone.name(), name, rtype);
        let (expires, bytes) = (self.seconds() + data.ttl().min(MAX_TTL), bytes_of(data.sets()));
        let step =
            Rc::new(Step { data, security: Security::Insecure(None), vouched: None, expires });
        self.keys.unchecked.borrow_mut().put(&key, step.clone(), expires, bytes);
        Ok(step)
    }

    /// Follows referrals from the closest that is known, and remembers none.
    pub(super) async fn descend(
        &self,
        name: Name<'_>,
        rtype: Type,
        work: &mut Work,
    ) -> Result<Found, ExtendedError> {
        let mut delegation = self.closest_delegation(name);
        loop {
            let (heard, server) = self.ask_zone(&delegation, name, rtype, None, &[], work).await?;
            let response = heard.response;
            match response.referral().filter(|set| set.owner != delegation.zone) {
                Some(servers) => {
                    delegation =
                        Delegation::of_referral(&response, servers, &delegation, self.seconds())
                            .into();
                }
                None => return Ok(Found { response, word: None, delegation, server }),
            }
        }
    }
}
