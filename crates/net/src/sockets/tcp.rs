//! Queries over TCP, pipelined and answered in any order (RFC 7766).

use std::cell::{Cell, RefCell};
use std::io;
use std::net::IpAddr;
use std::rc::Rc;
use std::time::Duration;

use dnsgauge_wire::Transport;
use dnsgauge_wire::tcp::{Deframer, frame};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_local};
use tokio::time::{Instant, sleep_until, timeout};

use super::service::{Outcome, Service};

/// The most queries of one connection that may wait for servers at once.
const MAX_PIPELINED: usize = 64;

/// Limits that keep TCP clients from using up a server.
#[derive(Clone, Copy, Debug)]
pub struct TcpLimits {
    /// The most open connections. With more, the one that has been idle longest is closed.
    pub connections: usize,
    /// How long a client may take to send a query, or to take a response.
    pub idle: Duration,
}

/// When a connection was opened or last answered. It is `None` while a query on it is being
/// resolved.
type IdleSince = Rc<Cell<Option<Instant>>>;

pub struct Connections {
    limits: TcpLimits,
    open: RefCell<Vec<(IdleSince, JoinHandle<io::Result<()>>)>>,
}

impl Connections {
    pub fn new(limits: TcpLimits) -> Self {
        Self { limits, open: RefCell::default() }
    }

    /// Closes the connection that has been idle longest, if there are too many. Refusing the new
    /// one instead would let idle clients lock everybody out.
    fn make_room(&self) {
        let mut open = self.open.borrow_mut();
        if open.len() >= self.limits.connections {
            open.retain(|connection| !connection.1.is_finished());
        }
        let candidates = (0..open.len()).filter(|_| open.len() >= self.limits.connections);
        if let Some(at) =
            candidates.min_by_key(|&at| (open[at].0.get().is_none(), open[at].0.get()))
        {
            open.swap_remove(at).1.abort();
        }
    }
}

pub fn spawn(
    listener: std::net::TcpListener,
    service: Rc<impl Service>,
    connections: Rc<Connections>,
) -> io::Result<()> {
    let listener = TcpListener::from_std(listener)?;
    spawn_local(async move {
        loop {
            let (stream, client) = match listener.accept().await {
                Ok(accepted) => accepted,
                Err(error) => {
                    service.accept_failed(error);
                    dnsgauge_web::accept(&listener).await
                }
            };
            connections.make_room();
            let idle_since = Rc::new(Cell::new(Some(Instant::now())));
            let task = spawn_local(serve_connection(
                stream,
                client.ip(),
                service.clone(),
                connections.limits.idle,
                idle_since.clone(),
            ));
            connections.open.borrow_mut().push((idle_since, task));
            // Yielding lets this client's query be read before newer clients can push it out.
            tokio::task::yield_now().await;
        }
    });
    Ok(())
}

async fn serve_connection(
    mut stream: TcpStream,
    client: IpAddr,
    service: Rc<impl Service>,
    idle: Duration,
    idle_since: IdleSince,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (sender, mut responses) = mpsc::channel(MAX_PIPELINED);
    let (mut input, mut out) = (Deframer::default(), Vec::new());
    let (mut waiting, mut is_open) = (0, true);
    loop {
        if waiting < MAX_PIPELINED
            && let Some(query) = input.next_message()
        {
            match service.answer(query, client, Transport::Tcp, &mut out) {
                Outcome::Dropped => return Ok(()),
                Outcome::Ready => {}
                Outcome::Later(response) => {
                    let sender = sender.clone();
                    spawn_local(async move { sender.send(response.await).await });
                    waiting += 1;
                    idle_since.set(None);
                    continue;
                }
            }
        } else if is_open || waiting > 0 {
            let buffer = input.buffer();
            buffer.reserve(1024);
            // Only a complete query extends the deadline, so a client cannot hold the connection by
            // sending single bytes.
            let deadline = idle_since.get().unwrap_or_else(Instant::now) + idle;
            tokio::select! {
                count = stream.read_buf(buffer), if is_open && waiting < MAX_PIPELINED => {
                    is_open = count? > 0;
                    continue;
                }
                Some(response) = responses.recv() => (out, waiting) = (response, waiting - 1),
                () = sleep_until(deadline), if waiting == 0 => return Ok(()),
            }
        } else {
            return Ok(());
        }
        timeout(idle, stream.write_all(&frame(&out))).await??;
        idle_since.set((waiting == 0).then(Instant::now));
    }
}
