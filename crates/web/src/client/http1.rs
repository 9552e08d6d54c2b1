//! HTTP/1.1, over any stream.

use std::io;

use bytes::Bytes;
use http::header::HOST;
use http_body_util::{BodyExt, Empty};
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};

use super::transfer::{Download, MAX_HEADER_BYTES, append, request, result_of_headers};
use crate::Url;
use crate::task::Task;

/// Each chunk costs CPU time however small it is, so a server must not send a great many. Real
/// servers' chunks are far larger than this.
const MIN_MEAN_PART_BYTES: usize = 32;

pub struct Connection {
    sender: SendRequest<Empty<Bytes>>,
    _driver: Task,
}

pub async fn open(stream: impl AsyncRead + AsyncWrite + Unpin + 'static) -> io::Result<Connection> {
    let handshake = Builder::new().max_buf_size(MAX_HEADER_BYTES).handshake(TokioIo::new(stream));
    let (sender, driver) = handshake.await.map_err(io::Error::other)?;
    Ok(Connection { sender, _driver: Task::spawn(driver) })
}

impl Connection {
    pub async fn get(&mut self, url: &Url, limit: usize) -> io::Result<Download> {
        let request = request(url.path.clone()).header(HOST, url.authority()).body(Empty::new());
        self.sender.ready().await.map_err(io::Error::other)?;
        let response = self.sender.send_request(request.map_err(io::Error::other)?);
        let mut response = response.await.map_err(io::Error::other)?;
        if let Some(got) = result_of_headers(url, &response, limit)? {
            return Ok(got);
        }
        let mut file = Vec::new();
        for _ in 0..64 + limit / MIN_MEAN_PART_BYTES {
            let Some(frame) = response.frame().await else { return Ok(Download::File(file)) };
            let part = frame.map_err(io::Error::other)?.into_data().unwrap_or_default();
            append(&mut file, &part, limit)?;
        }
        Err(io::ErrorKind::InvalidData.into())
    }
}
