//! HTTP/3 (RFC 9114).

use std::cell::Cell;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::rc::Rc;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use quinn::crypto::rustls::QuicClientConfig;
use quinn::{ClientConfig, Endpoint};

use super::transfer::{Download, MAX_HEADER_BYTES, append, request, result_of_headers};
use crate::task::Task;
use crate::{Url, quic};

const WINDOW_BYTES: u32 = 1 << 20;

/// What may arrive besides a file: the handshake, headers and acknowledgements.
const SLACK_BYTES: u64 = 128 << 10;

pub struct Connection {
    quic: quinn::Connection,
    sender: h3::client::SendRequest<h3_quinn::OpenStreams, Bytes>,
    /// The limit on all bytes received so far on this connection.
    allowed: Rc<Cell<u64>>,
    _driver: Task,
}

pub async fn open(
    tls: Arc<rustls::ClientConfig>,
    name: &str,
    source: Option<IpAddr>,
    server: SocketAddr,
) -> io::Result<Connection> {
    let any =
        if server.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let endpoint = Endpoint::client((source.unwrap_or(any), 0).into())?;
    let tls = QuicClientConfig::try_from(tls).map_err(io::Error::other)?;
    let mut config = ClientConfig::new(Arc::new(tls));
    config.transport_config(quic::transport(0, WINDOW_BYTES));
    let quic = endpoint.connect_with(config, server, name).map_err(io::Error::other)?.await?;
    let mut builder = h3::client::builder();
    builder.max_field_section_size(MAX_HEADER_BYTES as u64);
    let (mut driver, sender) =
        builder.build(h3_quinn::Connection::new(quic.clone())).await.map_err(io::Error::other)?;
    let allowed = Rc::new(Cell::new(SLACK_BYTES));
    let (watched, limit) = (quic.clone(), allowed.clone());
    let driver = Task::spawn(async move {
        quic::with_receive_limit(&watched, |_| limit.get(), async { Ok(driver.wait_idle().await) })
            .await
    });
    Ok(Connection { quic, sender, allowed, _driver: driver })
}

impl Connection {
    pub async fn get(&mut self, url: &Url, limit: usize) -> io::Result<Download> {
        let allowed = self.quic.stats().udp_rx.bytes + SLACK_BYTES + 2 * limit as u64;
        self.allowed.set(allowed);
        let get = async {
            let request = request(format!("https://{}{}", url.authority(), url.path)).body(());
            let stream = self.sender.send_request(request.map_err(io::Error::other)?);
            let mut stream = stream.await.map_err(io::Error::other)?;
            // A server that has answered need not read to the end (RFC 9114 §4.1).
            _ = stream.finish().await;
            let response = stream.recv_response().await.map_err(io::Error::other)?;
            if let Some(got) = result_of_headers(url, &response, limit)? {
                return Ok(got);
            }
            let mut file = Vec::new();
            while let Some(mut part) = stream.recv_data().await.map_err(io::Error::other)? {
                append(&mut file, &part.copy_to_bytes(part.remaining()), limit)?;
            }
            Ok(Download::File(file))
        };
        quic::with_receive_limit(&self.quic, |_| allowed, get).await
    }
}
