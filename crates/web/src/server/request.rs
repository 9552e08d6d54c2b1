//! Requests and responses, as a handler sees them under every protocol.

use std::cell::Cell;
use std::net::IpAddr;
use std::rc::Rc;
use std::time::Instant;

use bytes::Bytes;
use http::header::{ALLOW, CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, HOST, HeaderName};
use http::{HeaderValue, Method, StatusCode};

pub const MAX_HEADER_BYTES: usize = 16 << 10;

/// A GET in HTTP, or a RETR in FTP.
pub struct Request<'a> {
    /// The client's address.
    pub client: IpAddr,
    /// The host that the request names, without a port. It is empty in FTP.
    pub host: &'a str,
    /// The path as it was sent, without decoding.
    pub path: &'a str,
    /// What follows the question mark.
    pub query: &'a str,
}

/// A handler's response.
pub struct Response {
    /// The HTTP status code.
    pub status: u16,
    /// The header fields, whose names are in lower case.
    pub headers: Vec<(&'static str, &'static str)>,
    /// The content.
    pub body: Bytes,
}

impl Response {
    /// A response with status 200.
    pub fn new(content_type: &'static str, body: impl Into<Bytes>) -> Self {
        Self {
            status: 200,
            headers: vec![(CONTENT_TYPE.as_str(), content_type)],
            body: body.into(),
        }
    }

    /// A response with an error status and a line of text.
    pub fn error(status: u16, text: &'static str) -> Self {
        Self { status, ..Self::new("text/plain", text) }
    }

    /// Adds a `Cache-Control` header.
    pub fn cached(self, how: &'static str) -> Self {
        self.with(CACHE_CONTROL.as_str(), how)
    }

    /// Adds a header.
    pub fn with(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.push((name, value));
        self
    }
}

/// Answers every request.
pub type Handler = Rc<dyn Fn(&Request<'_>) -> Response>;

/// One client's connection.
pub struct Session {
    pub handler: Handler,
    pub client: IpAddr,
    pub last_request: Cell<Instant>,
}

impl Session {
    pub fn answer(&self, host: &str, path: &str, query: &str) -> Response {
        self.last_request.set(Instant::now());
        (self.handler)(&Request { client: self.client, host, path, query })
    }

    pub fn answer_http<B>(&self, request: &http::Request<B>) -> http::Response<Bytes> {
        let (uri, is_head) = (request.uri(), request.method() == Method::HEAD);
        let named = || request.headers().get(HOST)?.to_str().ok()?.split(':').next();
        let host = uri.host().or_else(named).unwrap_or_default();
        let Response { status, headers, body } = match is_head || request.method() == Method::GET {
            true => self.answer(host, uri.path(), uri.query().unwrap_or_default()),
            false => Response::error(405, "Use GET\n").with(ALLOW.as_str(), "GET, HEAD"),
        };
        let mut response = http::Response::new(if is_head { Bytes::new() } else { body.clone() });
        *response.status_mut() = StatusCode::from_u16(status).unwrap_or_default();
        response.headers_mut().insert(CONTENT_LENGTH, body.len().into());
        for (name, value) in headers {
            response
                .headers_mut()
                .insert(HeaderName::from_static(name), HeaderValue::from_static(value));
        }
        response
    }
}
