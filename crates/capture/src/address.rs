//! The compact form of IP addresses, and the table that turns it back into the full form.

use std::hash::{BuildHasher, Hash};
use std::net::IpAddr;
use std::time::Duration;

use dnsgauge_profile::Timestamp;
use foldhash::quality::FixedState;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::expiring::Expiring;

/// Longer than an exchange waits to be counted.
const LIFETIME: Duration = Duration::from_secs(300);
const MAX_ADDRESSES: usize = 1_000_000;

/// An IP address in 64 bits. IPv4 is kept as it is, and IPv6 is a hash with the top bit set.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub struct Address(pub u64);

impl Address {
    /// Returns the one address that stands for a resolver which wrote a log, whichever IP addresses
    /// it sends from and listens on.
    pub(crate) fn logger(name: u32) -> Self {
        Self(1 << 32 | u64::from(name))
    }

    /// Returns the address for another resolver whose log looks like that of this one.
    pub fn further_logger(self, number: u8) -> Self {
        Self::logger(xxh3_64_with_seed(&[number], self.0) as u32)
    }

    /// Whether this stands for a resolver that wrote a log.
    #[inline]
    pub fn is_logger(self) -> bool {
        self.0 >> 32 == 1
    }

    #[inline]
    pub(crate) fn v4(octets: [u8; 4]) -> Self {
        Self(u32::from_be_bytes(octets).into())
    }

    #[inline]
    pub(crate) fn v6(octets: [u8; 16]) -> Self {
        Self(xxh3_64(&octets) | 1 << 63)
    }

    /// Whether this is an IPv6 address.
    #[inline]
    pub fn is_ipv6(self) -> bool {
        self.0 >> 63 == 1
    }
}

impl From<IpAddr> for Address {
    fn from(address: IpAddr) -> Self {
        match address.to_canonical() {
            IpAddr::V4(address) => Self::v4(address.octets()),
            IpAddr::V6(address) => Self::v6(address.octets()),
        }
    }
}

/// The two ends of one direction of a conversation.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub struct Route {
    /// The sender.
    pub source: Address,
    /// The receiver.
    pub destination: Address,
    /// The sender's port.
    pub source_port: u16,
    /// The receiver's port.
    pub destination_port: u16,
}

impl Route {
    #[inline]
    pub(crate) fn reversed(self) -> Self {
        Self {
            source: self.destination,
            destination: self.source,
            source_port: self.destination_port,
            destination_port: self.source_port,
        }
    }

    /// Hashes the route together with `more`. The result is the same in every run, but may change
    /// between releases, so it must not be stored.
    #[inline]
    pub(crate) fn hash(self, more: impl Hash) -> u64 {
        FixedState::default().hash_one((self, more))
    }
}

/// The IP address that an [`Address`] stood for at some time.
#[derive(Clone, Copy)]
pub struct AddressEntry {
    time: Timestamp,
    key: Address,
    address: IpAddr,
}

impl AddressEntry {
    /// Returns the entry for an address of a packet. An IPv4 address is its own key, and needs none.
    pub(crate) fn new(time: Timestamp, address: IpAddr) -> Option<Self> {
        address.is_ipv6().then(|| Self { time, key: address.into(), address })
    }

    /// Returns the entry for the address at which a client reached a resolver that wrote a log.
    pub(crate) fn listener(time: Timestamp, query: Route, address: IpAddr) -> Self {
        let key = listener_key(query.source, query.destination);
        Self { time, key, address: address.to_canonical() }
    }
}

/// Turns the [`Address`]es of recent messages back into IP addresses.
pub struct AddressBook(Expiring<Address, IpAddr>);

impl Default for AddressBook {
    fn default() -> Self {
        Self(Expiring::new(LIFETIME, MAX_ADDRESSES))
    }
}

impl AddressBook {
    /// Remembers an entry.
    pub fn add(&mut self, AddressEntry { time, key, address }: AddressEntry) {
        self.0.advance(time);
        *self.0.entry(key, || address) = address;
    }

    /// Returns the IP addresses of a client and its server, as far as they are known.
    pub fn look_up(&self, client: Address, server: Address) -> [Option<IpAddr>; 2] {
        let server = if server.is_logger() { listener_key(client, server) } else { server };
        [client, server].map(|address| {
            let found = match u32::try_from(address.0) {
                Ok(bits) => IpAddr::from(bits.to_be_bytes()),
                Err(_) => *self.0.get(&address)?,
            };
            (!found.is_unspecified()).then_some(found)
        })
    }
}

fn listener_key(source: Address, destination: Address) -> Address {
    Address(Route { source, destination, ..Route::default() }.hash(()) | 1 << 63)
}
