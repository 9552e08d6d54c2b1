//! HTTP/3 (RFC 9114).

use std::io;
use std::net::UdpSocket;
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;
use quinn::crypto::rustls::QuicServerConfig;
use quinn::{Endpoint, EndpointConfig, Incoming, ServerConfig, TokioRuntime};

use super::request::{MAX_HEADER_BYTES, Session};
use crate::quic;

const MAX_REQUESTS: u8 = 8;
const WINDOW_BYTES: u32 = 64 << 10;

/// A client may send this much, plus one byte of acknowledgement for every four that it receives.
const SLACK_BYTES: u64 = 256 << 10;

pub fn endpoint(
    socket: UdpSocket,
    tls: Arc<rustls::ServerConfig>,
    max_incoming: usize,
) -> io::Result<Endpoint> {
    let tls = QuicServerConfig::try_from(tls).map_err(io::Error::other)?;
    let mut config = ServerConfig::with_crypto(Arc::new(tls));
    config.transport_config(quic::transport(MAX_REQUESTS, WINDOW_BYTES));
    config.max_incoming(max_incoming).incoming_buffer_size(WINDOW_BYTES.into());
    Endpoint::new(EndpointConfig::default(), Some(config), socket, Arc::new(TokioRuntime))
}

/// Answers one request after another.
pub async fn serve(incoming: Incoming, session: Rc<Session>) -> io::Result<()> {
    let quic = incoming.await?;
    let serve = async {
        let mut builder = h3::server::builder();
        builder.max_field_section_size(MAX_HEADER_BYTES as u64).send_grease(false);
        let connection = builder.build::<_, Bytes>(h3_quinn::Connection::new(quic.clone()));
        let mut connection = connection.await.map_err(io::Error::other)?;
        while let Some(request) = connection.accept().await.map_err(io::Error::other)? {
            let answer = async {
                let (request, mut stream) = request.resolve_request().await?;
                let (head, body) = session.answer_http(&request).into_parts();
                stream.send_response(http::Response::from_parts(head, ())).await?;
                stream.send_data(body).await?;
                stream.finish().await
            };
            // A client may cancel one request and still make the next.
            _ = answer.await;
        }
        Ok(())
    };
    quic::with_receive_limit(&quic, |sent| SLACK_BYTES + sent / 4, serve).await
}
