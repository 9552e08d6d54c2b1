//! Getting one key from one location.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use dnsgauge_signing::FetchedKey;
use dnsgauge_web::{Got, Host, Scheme, Url};
use dnsgauge_wire::{ExtendedError, NameBuf, Type};
use dnsgauge_zone::out_of_band::{
    CHUNK_BYTES, Location, MAX_HINTS, Reference, chunk_name, read_chunk,
};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::addresses::is_allowed;
use super::worse;
use crate::resolver::exchange::Fault;
use crate::resolver::work::Work;
use crate::resolver::{Outside, Resolver};

const MAX_REDIRECTS: usize = 3;

/// The chunks of one key that are asked for at once, and how often each.
const PARALLEL_CHUNKS: usize = 64;
const CHUNK_TRIES: usize = 3;

enum Reached {
    Key(FetchedKey),
    Moved(Url),
}

impl<O: Outside> Resolver<O> {
    pub(super) async fn fetch(
        &self,
        reference: &Reference,
        location: &Location,
    ) -> Result<FetchedKey, ExtendedError> {
        let mut work = Work::unchecked(self.outside.now(), self.settings.expected_delay);
        let first: Url = location.url.parse().map_err(|_| ExtendedError::KEY_UNREACHABLE)?;
        let mut url = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            let hints = if url.host == first.host { &location.hints[..] } else { &[] };
            match self.get(&url, hints, reference, &mut work).await? {
                Reached::Key(key) => return Ok(key),
                Reached::Moved(next) => url = next,
            }
        }
        Err(ExtendedError::KEY_UNREACHABLE)
    }

    /// Tries the hints, and then what look-ups give, as a hint changes only with the DS.
    async fn get(
        &self,
        url: &Url,
        hints: &[IpAddr],
        reference: &Reference,
        work: &mut Work,
    ) -> Result<Reached, ExtendedError> {
        let length = reference.length as usize;
        let (mut tried, mut reason) = (Vec::new(), ExtendedError::KEY_UNREACHABLE);
        for source in [None, Some(Type::A), Some(Type::AAAA)] {
            let addresses = match (&url.host, source) {
                (Host::Address(address), _) => vec![*address],
                (_, None) => hints.into(),
                (_, Some(Type::AAAA)) if url.scheme == Scheme::Dns => break,
                (Host::Name(_), Some(rtype)) => {
                    self.look_up(url, rtype, work).await.unwrap_or_default()
                }
            };
            for address in addresses.into_iter().take(MAX_HINTS).map(|it| it.to_canonical()) {
                let time = work.deadline.saturating_sub(self.outside.now());
                if tried.contains(&address) || time.is_zero() {
                    continue;
                }
                tried.push(address);
                if !is_allowed(address, &self.settings.allowed_key_servers) {
                    reason = worse(reason, ExtendedError::KEY_REFUSED);
                    continue;
                }
                let got = match url.scheme {
                    Scheme::Dns => self.chunks(url, address, length, work.deadline).await,
                    _ => self.outside.fetch(url, address, length, time).await,
                };
                match got.map_err(|error| error.kind()) {
                    Ok(Got::Moved(next)) => return Ok(Reached::Moved(next)),
                    Ok(Got::File(file)) => match FetchedKey::open(&reference, &file) {
                        Some(key) => return Ok(Reached::Key(key)),
                        None => reason = ExtendedError::WRONG_KEY,
                    },
                    Err(io::ErrorKind::FileTooLarge) => reason = ExtendedError::WRONG_KEY,
                    Ok(Got::Nothing) | Err(_) => {}
                }
            }
        }
        Err(reason)
    }

    /// The addresses of a URL's host; for chunks, those of the servers of its zone.
    async fn look_up(&self, url: &Url, rtype: Type, work: &mut Work) -> Option<Vec<IpAddr>> {
        let host: NameBuf = url.host.to_string().parse().ok()?;
        if url.scheme != Scheme::Dns {
            return Some(self.addresses_of(host.name(), rtype, work).await);
        }
        let found = self.descend(host.name(), Type::SOA, work).await.ok()?;
        Some([found.server].into_iter().chain(found.delegation.addresses.clone()).collect())
    }

    async fn chunks(
        &self,
        url: &Url,
        server: IpAddr,
        length: usize,
        deadline: Duration,
    ) -> io::Result<Got> {
        let host: NameBuf =
            url.host.to_string().parse().map_err(|_| io::ErrorKind::InvalidInput)?;
        let chunk = async |number: usize| {
            let name = chunk_name(host.name(), url.file_name(), number)
                .ok_or(io::ErrorKind::InvalidInput)?;
            for _ in (0..CHUNK_TRIES).take_while(|_| self.outside.now() < deadline) {
                let response =
                    match self.exchange(server, name.name(), Type::TXT, None, deadline).await {
                        Ok(heard) => heard.response,
                        Err(Fault::Timeout) => continue,
                        Err(_) => break,
                    };
                let set = response.answer.iter().find(|set| set.is(name.name(), Type::TXT));
                let bytes = set.and_then(|set| read_chunk(set.records.first()));
                let expected = CHUNK_BYTES.min(length - number * CHUNK_BYTES);
                return bytes.filter(|it| it.len() == expected).ok_or(io::ErrorKind::NotFound);
            }
            Err(io::ErrorKind::TimedOut)
        };
        // The first goes alone, or a zone could turn one query into a thousand for any server.
        let mut file = chunk(0).await?;
        let rest =
            stream::iter(1..length.div_ceil(CHUNK_BYTES)).map(&chunk).buffered(PARALLEL_CHUNKS);
        file.extend(rest.try_concat().await?);
        Ok(Got::File(file))
    }
}
