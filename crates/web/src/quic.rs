//! Limits that keep a QUIC peer from filling our memory.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use quinn::{Connection, TransportConfig};

pub const ALPN: &[u8] = b"h3";

/// HTTP/3 needs three unidirectional streams, and a peer may open a few more (RFC 9114 §6.2).
const ONE_WAY_STREAMS: u8 = 8;

/// Settings under which the peer may have `requests` open, and `window_bytes` that we have not
/// read.
pub fn transport(requests: u8, window_bytes: u32) -> Arc<TransportConfig> {
    let mut config = TransportConfig::default();
    config
        .max_concurrent_bidi_streams(requests.into())
        .max_concurrent_uni_streams(ONE_WAY_STREAMS.into())
        .receive_window(window_bytes.into())
        .datagram_receive_buffer_size(None);
    config.into()
}

/// Runs `work`, and closes the connection if it receives too much. `allowed` computes that limit
/// from the bytes sent so far.
///
/// This is needed because the HTTP/3 library buffers every frame except DATA until it is complete,
/// however long the frame claims to be.
pub async fn with_receive_limit<T>(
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
