//! What keeps a QUIC peer from filling memory.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use quinn::{Connection, TransportConfig};

pub const ALPN: &[u8] = b"h3";

/// HTTP/3 takes three, and may try a few more (RFC 9114 §6.2).
const ONE_WAY_STREAMS: u8 = 8;

/// The peer may open so many requests, and send so many bytes that are not read yet.
pub fn transport(requests: u8, window_bytes: u32) -> Arc<TransportConfig> {
    let mut config = TransportConfig::default();
    config
        .max_concurrent_bidi_streams(requests.into())
        .max_concurrent_uni_streams(ONE_WAY_STREAMS.into())
        .receive_window(window_bytes.into())
        .datagram_receive_buffer_size(None);
    config.into()
}

/// Ends `work` once more has arrived than `allowed` gives for the bytes that were sent.
///
/// The HTTP/3 library holds any frame but DATA until it is whole, however long it claims to be.
pub async fn within<T>(
    connection: &Connection,
    allowed: impl Fn(u64) -> u64,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    let mut work = pin!(work);
    poll_fn(|context| {
        let stats = connection.stats();
        if stats.udp_rx.bytes <= allowed(stats.udp_tx.bytes) {
            return work.as_mut().poll(context);
        }
        connection.close(0u8.into(), b"");
        Poll::Ready(Err(io::ErrorKind::FileTooLarge.into()))
    })
    .await
}
