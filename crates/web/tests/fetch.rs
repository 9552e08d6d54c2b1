//! The client against our servers, and against bad ones that each test starts on loopback.

#![allow(clippy::unwrap_used)]

use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr};
use std::rc::Rc;
use std::time::Duration;

use dnsgauge_web::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::task::{LocalSet, spawn_local};

const HERE: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
const PATIENCE: Duration = Duration::from_secs(20);
const LENGTH: usize = 150_000;

fn run(test: impl Future<Output = ()>) {
    LocalSet::new().block_on(
        &tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
        test,
    );
}

fn client(trusted: &str) -> Client {
    let mut roots = Roots::default();
    roots.add(trusted).unwrap();
    Client::new(&roots, Vec::new())
}

fn file() -> Vec<u8> {
    (0..LENGTH).map(|at| (at % 251) as u8).collect()
}

/// Returns the URL of a server's folder.
fn serve(scheme: Scheme, issued: &Issued) -> String {
    let identity = Identity::new(&issued.certificate, &issued.key).unwrap();
    let listener = Listener::bind(scheme, (HERE, 0).into(), Some(&identity)).unwrap();
    let url = listener.url().replace("127.0.0.1", "keys.example");
    let handler = |request: &Request<'_>| match request.path.trim_start_matches('/') {
        "key" => Response::new("application/octet-stream", file()),
        "moved" => Response::error(302, "").with("location", "key"),
        _ => Response::error(404, ""),
    };
    listener.spawn(Rc::new(handler)).unwrap();
    url
}

async fn get(client: &Client, url: &str, limit: usize) -> io::Result<Download> {
    client.get(&url.parse().unwrap(), HERE, limit, PATIENCE).await
}

#[test]
fn every_scheme_gives_the_file_or_says_why_not() {
    run(async {
        let issued = issue(&["keys.example"]).unwrap();
        let client = client(&issued.authority.replace('\n', " \r\n  "));
        for scheme in [Scheme::Http, Scheme::Https, Scheme::H3, Scheme::Ftp] {
            let url = serve(scheme, &issued);
            for _ in 0..2 {
                assert_eq!(
                    get(&client, &format!("{url}/key"), LENGTH).await.unwrap(),
                    Download::File(file())
                );
            }
            assert_eq!(
                get(&client, &format!("{url}/none"), LENGTH).await.unwrap(),
                Download::Unavailable
            );
            let error = get(&client, &format!("{url}/key"), LENGTH - 1).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::FileTooLarge, "{url}");
            if scheme != Scheme::Ftp {
                let moved = Download::Redirect(format!("{url}/key").parse().unwrap());
                assert_eq!(get(&client, &format!("{url}/moved"), LENGTH).await.unwrap(), moved);
            }
        }
    });
}

#[test]
fn certificates_are_checked() {
    run(async {
        let [issued, other] = [(); 2].map(|()| issue(&["keys.example"]).unwrap());
        for scheme in [Scheme::Https, Scheme::H3] {
            let (url, trusting) = (serve(scheme, &issued) + "/key", client(&issued.authority));
            assert!(get(&trusting, &url, LENGTH).await.is_ok());
            assert!(get(&trusting, &url.replace("keys", "other"), LENGTH).await.is_err());
            assert!(get(&client(&other.authority), &url, LENGTH).await.is_err());
            assert!(get(&Client::new(&Roots::default(), Vec::new()), &url, LENGTH).await.is_err());
        }
        assert!(matches!(Identity::new(&issued.certificate, &other.key), Err(TlsError::Pair(_))));
    });
}

/// A server that sends `start` and then `again` without end, and counts its connections.
async fn scripted(
    scheme: &str,
    start: &'static str,
    again: &'static str,
) -> (String, Rc<Cell<u32>>) {
    let (listener, count) = (TcpListener::bind((HERE, 0)).await.unwrap(), Rc::new(Cell::new(0)));
    let (url, counter) =
        (format!("{scheme}://{}/key", listener.local_addr().unwrap()), count.clone());
    let is_http = scheme == "http";
    spawn_local(async move {
        loop {
            let (mut stream, _) = accept(&listener).await;
            counter.update(|it| it + 1);
            while !is_http || stream.read(&mut [0; 999]).await.is_ok_and(|it| it > 0) {
                let (flood, mut is_open) =
                    (again.repeat(999), stream.write_all(start.as_bytes()).await.is_ok());
                while is_open && !flood.is_empty() {
                    is_open = stream.write_all(flood.as_bytes()).await.is_ok();
                }
                if !is_open {
                    break;
                }
            }
        }
    });
    (url, count)
}

#[test]
fn a_connection_is_used_again() {
    run(async {
        let (url, connections) =
            scripted("http", "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nk", "").await;
        let client = Client::new(&Roots::default(), Vec::new());
        for _ in 0..3 {
            assert_eq!(get(&client, &url, 1).await.unwrap(), Download::File(b"k".into()));
        }
        assert_eq!(connections.get(), 1);
    });
}

#[test]
fn an_endless_server_is_left_before_the_time_is_up() {
    run(async {
        let client = Client::new(&Roots::default(), Vec::new());
        let chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
        for (scheme, start, again) in [
            ("http", "HTTP/1.1 200 OK\r\n\r\n", "body"),
            ("http", "HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n", ""),
            ("http", chunked, "1\r\nk\r\n"),
            ("http", "HTTP/1.1 200 OK\r\n", "A: b\r\n"),
            ("https", "", "no TLS"),
            ("ftp", "220 ", "one line"),
            ("ftp", "220-", "many lines\r\n"),
        ] {
            let error =
                get(&client, &scripted(scheme, start, again).await.0, LENGTH).await.unwrap_err();
            assert_ne!(error.kind(), ErrorKind::TimedOut, "{start}{again}");
        }
    });
}

#[test]
fn a_silent_or_chattering_server_costs_only_the_time_that_was_given() {
    run(async {
        let client = client(&issue(&["a"]).unwrap().authority);
        let silent =
            (listen((HERE, 0).into()).unwrap(), std::net::UdpSocket::bind((HERE, 0)).unwrap());
        let (tcp, udp) = (silent.0.local_addr().unwrap(), silent.1.local_addr().unwrap());
        let mut urls =
            Vec::from(["http", "https", "ftp"].map(|scheme| format!("{scheme}://{tcp}")));
        urls.extend([
            format!("h3://{udp}"),
            scripted("http", "", "HTTP/1.1 100 Continue\r\n\r\n").await.0,
        ]);
        for url in urls {
            let result =
                client.get(&url.parse().unwrap(), HERE, 1, Duration::from_millis(30)).await;
            assert_eq!(result.unwrap_err().kind(), ErrorKind::TimedOut, "{url}");
        }
    });
}
