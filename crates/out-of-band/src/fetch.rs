//! Fetching one key from one location.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use dnsgauge_signing::FetchedKey;
use dnsgauge_web::{Download, Host, Scheme, Url};
use dnsgauge_wire::{ExtendedError, Name, Response, Type};
use dnsgauge_zone::out_of_band::{Location, MAX_HINTS, Reference};
use futures_util::{StreamExt, TryStreamExt, stream};
use ipnet::IpNet;

use crate::addresses::is_allowed;
use crate::chunks::{CHUNK_BYTES, chunk_name, host_name, read_chunk};

const MAX_REDIRECTS: usize = 3;

/// How many chunks of one key are asked for at once, and how often each is tried.
const PARALLEL_CHUNKS: usize = 64;
const CHUNK_TRIES: usize = 3;

/// What one fetch needs from the resolver. Nothing here is validated, since validation could need
/// the very key that is being fetched.
pub trait KeyNetwork {
    /// The time until the fetch must be given up.
    fn time_left(&self) -> Duration;

    /// The networks that keys may come from, besides the public Internet.
    fn allowed_networks(&self) -> &[IpNet];

    /// Looks up the A or the AAAA records of a host.
    fn addresses(&mut self, host: Name<'_>, rtype: Type) -> impl Future<Output = Vec<IpAddr>>;

    /// Finds the addresses of the authoritative servers for a name.
    fn name_servers(&mut self, name: Name<'_>) -> impl Future<Output = Vec<IpAddr>>;

    /// Sends one TXT query to a server. Only an error of the kind `TimedOut` is retried.
    fn query_txt(
        &self,
        server: IpAddr,
        name: Name<'_>,
    ) -> impl Future<Output = io::Result<Response>>;

    /// Asks one address for a file of at most `limit` bytes.
    fn download(
        &self,
        url: &Url,
        address: IpAddr,
        limit: usize,
    ) -> impl Future<Output = io::Result<Download>>;
}

/// Fetches a key, following redirects, and checks it against its reference.
pub(crate) async fn fetch(
    network: &mut impl KeyNetwork,
    reference: &Reference,
    location: &Location,
) -> Result<FetchedKey, ExtendedError> {
    let first: Url = location.url.parse().map_err(|_| ExtendedError::KEY_UNREACHABLE)?;
    let mut url = first.clone();
    for _ in 0..=MAX_REDIRECTS {
        let hints = if url.host == first.host { &location.hints[..] } else { &[] };
        match get(network, &url, hints, reference).await? {
            Reached::Key(key) => return Ok(key),
            Reached::Redirect(next) => url = next,
        }
    }
    Err(ExtendedError::KEY_UNREACHABLE)
}

/// Of two reasons for a failure, returns the one that tells an operator more.
pub(crate) fn more_telling(known: ExtendedError, new: ExtendedError) -> ExtendedError {
    if known == ExtendedError::WRONG_KEY || new == ExtendedError::KEY_UNREACHABLE {
        known
    } else {
        new
    }
}

enum Reached {
    Key(FetchedKey),
    Redirect(Url),
}

/// Tries the address hints first. They can be stale, since changing one takes a key rollover, so
/// the host is then looked up.
async fn get(
    network: &mut impl KeyNetwork,
    url: &Url,
    hints: &[IpAddr],
    reference: &Reference,
) -> Result<Reached, ExtendedError> {
    let length = reference.length as usize;
    let (mut tried, mut reason) = (Vec::new(), ExtendedError::KEY_UNREACHABLE);
    for lookup in [None, Some(Type::A), Some(Type::AAAA)] {
        let addresses = match (&url.host, lookup) {
            (Host::Address(address), _) => vec![*address],
            (_, None) => hints.into(),
            (_, Some(Type::AAAA)) if url.scheme == Scheme::Dns => break,
            (Host::Name(_), Some(rtype)) => match host_name(url) {
                Some(host) if url.scheme == Scheme::Dns => network.name_servers(host.name()).await,
                Some(host) => network.addresses(host.name(), rtype).await,
                None => Vec::new(),
            },
        };
        for address in addresses.into_iter().take(MAX_HINTS).map(|it| it.to_canonical()) {
            if tried.contains(&address) || network.time_left().is_zero() {
                continue;
            }
            tried.push(address);
            if !is_allowed(address, network.allowed_networks()) {
                reason = more_telling(reason, ExtendedError::KEY_REFUSED);
                continue;
            }
            let result = match url.scheme {
                Scheme::Dns => get_chunks(network, url, address, length).await,
                _ => network.download(url, address, length).await,
            };
            match result.map_err(|error| error.kind()) {
                Ok(Download::Redirect(next)) => return Ok(Reached::Redirect(next)),
                Ok(Download::File(file)) => match FetchedKey::open(reference, &file) {
                    Some(key) => return Ok(Reached::Key(key)),
                    None => reason = ExtendedError::WRONG_KEY,
                },
                Err(io::ErrorKind::FileTooLarge) => reason = ExtendedError::WRONG_KEY,
                Ok(Download::Unavailable) | Err(_) => {}
            }
        }
    }
    Err(reason)
}

async fn get_chunks(
    network: &impl KeyNetwork,
    url: &Url,
    server: IpAddr,
    length: usize,
) -> io::Result<Download> {
    let host = host_name(url).ok_or(io::ErrorKind::InvalidInput)?;
    let chunk = async |number: usize| {
        let name =
            chunk_name(host.name(), url.file_name(), number).ok_or(io::ErrorKind::InvalidInput)?;
        for _ in (0..CHUNK_TRIES).take_while(|_| !network.time_left().is_zero()) {
            let response = match network.query_txt(server, name.name()).await {
                Ok(response) => response,
                Err(error) if error.kind() == io::ErrorKind::TimedOut => continue,
                Err(_) => break,
            };
            let set = response.answer.iter().find(|set| set.is(name.name(), Type::TXT));
            let bytes = set.and_then(|set| read_chunk(set.records.first()));
            let expected = CHUNK_BYTES.min(length - number * CHUNK_BYTES);
            return bytes.filter(|it| it.len() == expected).ok_or(io::ErrorKind::NotFound);
        }
        Err(io::ErrorKind::TimedOut)
    };
    // The first chunk is asked for alone. Otherwise a zone could turn one client query into a
    // thousand queries to a server of its choice.
    let mut file = chunk(0).await?;
    let rest = stream::iter(1..length.div_ceil(CHUNK_BYTES)).map(&chunk).buffered(PARALLEL_CHUNKS);
    file.extend(rest.try_concat().await?);
    Ok(Download::File(file))
}
