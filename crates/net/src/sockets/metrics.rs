//! One page of text over HTTP, for Prometheus.

use std::io;
use std::rc::Rc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::spawn_local;
use tokio::time::timeout;

const MAX_CONNECTIONS: usize = 16;
const MAX_REQUEST_BYTES: u64 = 8192;
const MAX_TIME: Duration = Duration::from_secs(5);

pub fn spawn(
    listener: std::net::TcpListener,
    page: impl Fn() -> String + 'static,
) -> io::Result<()> {
    let (listener, page) = (TcpListener::from_std(listener)?, Rc::new(page));
    spawn_local(async move {
        loop {
            let (stream, _) = super::tcp::accept(&listener).await;
            if Rc::strong_count(&page) <= MAX_CONNECTIONS {
                let page = page.clone();
                spawn_local(async move { timeout(MAX_TIME, respond(stream, &*page)).await });
            }
        }
    });
    Ok(())
}

async fn respond(mut stream: TcpStream, page: &impl Fn() -> String) -> io::Result<()> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let first = lines.next_line().await?.unwrap_or_default();
    while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
    let (status, body) = match Vec::from_iter(first.split([' ', '?']).take(2))[..] {
        ["GET", "/metrics"] => ("200 OK", page()),
        _ => ("404 Not Found", "Try /metrics\n".into()),
    };
    let headers = "Content-Type: text/plain; version=0.0.4\r\nConnection: close";
    let response =
        format!("HTTP/1.1 {status}\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    stream.write_all(response.as_bytes()).await
}
