//! Messages from servers that connect to a socket.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{fs, thread};

use dnsgauge_capture::receive_dnstap;

use super::console::Console;
use super::queue::{Feed, Item};
use crate::error::Error;

/// Some servers connect once for each of their threads.
const MAX_CONNECTIONS: usize = 256;

/// Where a sender without an identity comes from: its address over TCP, or else its program. One
/// origin may be several resolvers, which only their traffic can show.
type Origin = Vec<u8>;

/// A listening socket. Dropping it removes its file.
pub struct DnstapSocket(Option<PathBuf>);

impl DnstapSocket {
    /// Listens on a path, or over TCP on an address and port, until the process ends.
    pub fn listen(endpoint: &Path, mode: u32, feed: Feed, console: Console) -> Result<Self, Error> {
        let failed = |error: io::Error| {
            Error::about(
                endpoint,
                format!(
                    "cannot be listened on ({error}); choose a free path in a folder that you may write to, or ADDR:PORT"
                ),
            )
        };
        if let Some(address) = endpoint.to_str().and_then(|it| it.parse::<SocketAddr>().ok()) {
            let listener = TcpListener::bind(address).map_err(failed)?;
            serve(
                move || {
                    listener.accept().and_then(|(it, from)| {
                        Ok((it.try_clone()?, it, from.ip().to_canonical().to_string().into()))
                    })
                },
                feed,
                console,
            );
            return Ok(Self(None));
        }
        // A socket that a killed process left behind is replaced. Any other file is left alone.
        let is_socket = fs::symlink_metadata(endpoint).is_ok_and(|it| it.file_type().is_socket());
        if is_socket
            && UnixStream::connect(endpoint)
                .is_err_and(|it| it.kind() == io::ErrorKind::ConnectionRefused)
        {
            fs::remove_file(endpoint).map_err(failed)?;
        }
        let (listener, socket) =
            (UnixListener::bind(endpoint).map_err(failed)?, Self(Some(endpoint.into())));
        fs::set_permissions(endpoint, fs::Permissions::from_mode(mode)).map_err(failed)?;
        serve(
            move || {
                listener.accept().and_then(|(it, _)| {
                    let origin = program_of(&it)?;
                    Ok((it.try_clone()?, it, origin))
                })
            },
            feed,
            console,
        );
        Ok(socket)
    }
}

impl Drop for DnstapSocket {
    fn drop(&mut self) {
        self.0.iter().for_each(|path| _ = fs::remove_file(path));
    }
}

/// The peer's user and command line. Unlike the ID of its process, they are the same for all workers
/// of one server, and after a restart.
#[cfg(target_os = "linux")]
fn program_of(peer: &UnixStream) -> io::Result<Origin> {
    use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
    let peer = getsockopt(peer, PeerCredentials)?;
    // A process in another container may be hidden.
    let command = fs::read(format!("/proc/{}/cmdline", peer.pid())).unwrap_or_default();
    Ok([&peer.uid().to_le_bytes()[..], &command].concat())
}

/// Without /proc, only the peer's user is known.
#[cfg(not(target_os = "linux"))]
fn program_of(peer: &UnixStream) -> io::Result<Origin> {
    Ok(nix::unistd::getpeereid(peer)?.0.as_raw().to_le_bytes().into())
}

/// Numbers the open connections that send no identity, for each origin by itself.
#[derive(Default)]
struct ConnectionNumbers(Mutex<BTreeSet<(Origin, u8)>>);

impl ConnectionNumbers {
    /// Takes the lowest free number, so that a server which connects again gets its old one.
    fn take(&self, origin: &Origin) -> u8 {
        let mut taken = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        (1..u8::MAX).find(|&number| taken.insert((origin.clone(), number))).unwrap_or(u8::MAX)
    }

    fn release(&self, origin: Origin, number: u8) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(&(origin, number));
    }
}

fn serve<S: Read + Write + Send + 'static>(
    accept: impl Fn() -> io::Result<(S, S, Origin)> + Send + 'static,
    feed: Feed,
    console: Console,
) {
    let (open, numbers) = (Arc::new(()), Arc::new(ConnectionNumbers::default()));
    thread::spawn(move || {
        loop {
            let Ok((source, replies, origin)) = accept() else {
                // If file descriptors have run out, trying again at once would spin.
                thread::sleep(Duration::from_millis(10));
                continue;
            };
            if Arc::strong_count(&open) > MAX_CONNECTIONS {
                console.tell(
                    "warning",
                    &format!("a server was turned away, as {MAX_CONNECTIONS} are connected"),
                );
                continue;
            }
            let (feed, console, held) = (feed.clone(), console.clone(), open.clone());
            let numbers = numbers.clone();
            thread::spawn(move || {
                console.tell("dnstap", "a server has connected");
                let mut number = None;
                let received = receive_dnstap(source, replies, |message| match message {
                    Some(mut message) => {
                        if !message.has_identity() {
                            message.set_connection(
                                *number.get_or_insert_with(|| numbers.take(&origin)),
                            );
                            message.set_origin(&origin);
                        }
                        let bytes = message.bytes();
                        feed.send(Item::Message(message), bytes);
                    }
                    None => feed.count_dropped(1),
                });
                if let Some(number) = number {
                    numbers.release(origin, number);
                }
                match received {
                    Ok(()) => console.tell("dnstap", "a server has left"),
                    Err(error) => {
                        console.tell("warning", &format!("a server's dnstap broke off ({error})"))
                    }
                }
                drop(held);
            });
        }
    });
}
