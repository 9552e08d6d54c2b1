//! The resolver's only way to the clock, to randomness and to the network.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use dnsgauge_web::{Download, Url};
use dnsgauge_wire::Transport;

/// Everything that a resolver needs from its surroundings. Tests supply one with a clock that they
/// move and a network that they tamper with.
pub trait Runtime {
    /// The time since 1970. It must never go back.
    fn now(&self) -> Duration;

    /// Fills a query ID or a nonce with unpredictable bytes.
    fn fill_random(&self, bytes: &mut [u8]);

    /// Sends a query from a random port, and returns the first response for which `accept` returns
    /// `Some`. An error of the kind `QuotaExceeded` means that no socket could be opened.
    fn exchange<T>(
        &self,
        server: SocketAddr,
        transport: Transport,
        query: &[u8],
        timeout: Duration,
        accept: impl Fn(&[u8]) -> Option<T>,
    ) -> impl Future<Output = io::Result<T>>;

    /// Asks one address for a file of at most `limit` bytes.
    fn fetch(
        &self,
        url: &Url,
        address: IpAddr,
        limit: usize,
        timeout: Duration,
    ) -> impl Future<Output = io::Result<Download>>;
}
