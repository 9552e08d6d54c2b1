//! HTTP/1.1, over any stream.

use std::convert::Infallible;
use std::io;
use std::rc::Rc;

use http_body_util::Full;
use hyper::server::conn::http1::Builder;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};

use super::request::{MAX_HEADER_BYTES, Session};

pub async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    session: Rc<Session>,
) -> io::Result<()> {
    let service = service_fn(|request| {
        std::future::ready(Ok::<_, Infallible>(session.answer_http(&request).map(Full::new)))
    });
    let mut builder = Builder::new();
    builder.max_buf_size(MAX_HEADER_BYTES).half_close(true);
    builder.serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
}
