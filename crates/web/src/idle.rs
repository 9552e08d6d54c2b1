//! Connections that are kept open for the next request.

use std::cell::RefCell;
use std::time::{Duration, Instant};

/// Idle connections to all servers together. When there are too many, the oldest is closed.
pub struct IdleConnections<Server, Connection> {
    /// The oldest comes first.
    kept: RefCell<Vec<(Server, Instant, Connection)>>,
    max_count: usize,
    max_time: Duration,
}

impl<Server: PartialEq, Connection> IdleConnections<Server, Connection> {
    /// Keeps up to `max_count` connections, and reuses none that was idle for over `max_time`.
    pub fn new(max_count: usize, max_time: Duration) -> Self {
        Self { kept: RefCell::default(), max_count, max_time }
    }

    /// Takes out the newest connection to a server. The server may have closed it meanwhile, which
    /// only using it shows.
    pub fn take(&self, server: &Server) -> Option<Connection> {
        let mut kept = self.kept.borrow_mut();
        let stale = kept.partition_point(|(_, since, _)| since.elapsed() > self.max_time);
        kept.drain(..stale);
        let at = kept.iter().rposition(|(other, ..)| other == server)?;
        Some(kept.remove(at).2)
    }

    /// Keeps a connection on which no request is open.
    pub fn keep(&self, server: Server, connection: Connection) {
        let mut kept = self.kept.borrow_mut();
        let surplus = (kept.len() + 1).saturating_sub(self.max_count);
        kept.drain(..surplus);
        kept.push((server, Instant::now(), connection));
    }
}
