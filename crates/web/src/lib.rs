//! Clients and servers for small files, over HTTP/1.1, HTTPS, HTTP/3 and FTP.
//!
//! No peer can make either side take unbounded time or memory. All of it runs on one thread, inside
//! Tokio's `LocalSet`. This crate knows nothing of DNS: its caller looks names up.

mod client;
mod ftp;
mod idle;
mod quic;
mod server;
mod socket;
mod task;
mod tls;
mod url;

pub use bytes::Bytes;

pub use self::client::{Client, Download};
pub use self::idle::IdleConnections;
pub use self::server::{Handler, Listener, Request, Response};
pub use self::socket::{accept, connect, listen, open_socket};
pub use self::tls::{Identity, Issued, Roots, TlsError, issue};
pub use self::url::{Host, Scheme, Url};
