//! Looking up key servers without validation, which would need the very keys that they hold.
//!
//! Nothing that is learnt here enters a cache that clients are answered from.

use std::io;
use std::net::IpAddr;
use std::rc::Rc;
use std::time::Duration;

use dnsgauge_out_of_band::KeyNetwork;
use dnsgauge_web::{Download, Url};
use dnsgauge_wire::{ExtendedError, Name, Response, Type};
use ipnet::IpNet;

use crate::resolver::data::{
    CacheKey, Delegation, ExchangeError, FinalResponse, Security, Step, StepData, bytes_of,
};
use crate::resolver::runtime::Runtime;
use crate::resolver::state::Resolver;
use crate::resolver::work::Work;

const MAX_CNAMES: usize = 8;

/// A forged address cannot be detected, so none is cached for long.
const MAX_TTL: u32 = 300;

/// The resolver as one fetch sees it, with the limits of that fetch.
pub struct FetchNetwork<'a, R> {
    resolver: &'a Resolver<R>,
    work: Work,
}

impl<'a, R: Runtime> FetchNetwork<'a, R> {
    pub fn new(resolver: &'a Resolver<R>) -> Self {
        let work = Work::for_key_fetch(resolver.runtime.now(), resolver.settings.expected_delay);
        Self { resolver, work }
    }
}

impl<R: Runtime> KeyNetwork for FetchNetwork<'_, R> {
    fn time_left(&self) -> Duration {
        self.work.deadline.saturating_sub(self.resolver.runtime.now())
    }

    fn allowed_networks(&self) -> &[IpNet] {
        &self.resolver.settings.allowed_key_servers
    }

    async fn addresses(&mut self, host: Name<'_>, rtype: Type) -> Vec<IpAddr> {
        let mut name = host.to_buf();
        for _ in 0..=MAX_CNAMES {
            let Ok(step) = self.resolver.step(name.name(), rtype, &mut self.work).await else {
                break;
            };
            match &step.data.cname_target {
                Some(target) => name = target.clone(),
                None => return step.data.addresses().collect(),
            }
        }
        Vec::new()
    }

    async fn name_servers(&mut self, name: Name<'_>) -> Vec<IpAddr> {
        let found = self.resolver.descend(name, Type::SOA, &mut self.work).await;
        found.map_or(Vec::new(), |it| [&[it.server], &it.delegation.addresses[..]].concat())
    }

    async fn query_txt(&self, server: IpAddr, name: Name<'_>) -> io::Result<Response> {
        match self.resolver.exchange(server, name, Type::TXT, None, self.work.deadline).await {
            Ok(received) => Ok(received.response),
            Err(ExchangeError::Timeout) => Err(io::ErrorKind::TimedOut.into()),
            Err(_) => Err(io::ErrorKind::Other.into()),
        }
    }

    async fn download(&self, url: &Url, address: IpAddr, limit: usize) -> io::Result<Download> {
        self.resolver.runtime.fetch(url, address, limit, self.time_left()).await
    }
}

impl<R: Runtime> Resolver<R> {
    pub(in crate::resolver) async fn unvalidated_step(
        &self,
        name: Name<'_>,
        rtype: Type,
        work: &mut Work,
    ) -> Result<Rc<Step>, ExtendedError> {
        let key = CacheKey::new(name, rtype);
        if let Some(step) = self.out_of_band.unvalidated.get(&key, self.seconds()) {
            return Ok(step);
        }
        work.enter(name, rtype)?;
        let found = self.descend(name, rtype, work).await;
        work.leave();
        let FinalResponse { response, delegation, .. } = found?;
        let data = StepData::of(response, delegation.zone.name(), name, rtype);
        let (expires, bytes) = (self.seconds() + data.ttl().min(MAX_TTL), bytes_of(data.sets()));
        let step =
            Rc::new(Step { data, security: Security::Insecure(None), sk_cut: None, expires });
        self.out_of_band.unvalidated.put(&key, step.clone(), expires, bytes);
        Ok(step)
    }

    /// Follows referrals from the closest cached delegation, and caches none of them.
    async fn descend(
        &self,
        name: Name<'_>,
        rtype: Type,
        work: &mut Work,
    ) -> Result<FinalResponse, ExtendedError> {
        let mut delegation = self.closest_delegation(name);
        loop {
            let (received, server) =
                self.ask_zone(&delegation, name, rtype, None, &[], work).await?;
            let response = received.response;
            match response.referral().filter(|set| set.owner != delegation.zone) {
                Some(servers) => {
                    delegation =
                        Delegation::of_referral(&response, servers, &delegation, self.seconds())
                            .into();
                }
                None => return Ok(FinalResponse { response, sk_status: None, delegation, server }),
            }
        }
    }
}
