//! Running out of sockets, which is this machine's fault and no server's.

use std::cell::Cell;
use std::io;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit};

/// A shortage hits every query, so it is reported at most this often.
const REPORT_INTERVAL: Duration = Duration::from_secs(60);

/// The names of the system's settings, for sysctl(8).
const FILES_SETTING: &str = if cfg!(target_os = "linux") { "fs.file-max" } else { "kern.maxfiles" };
const PORTS_SETTING: &str = if cfg!(target_os = "linux") {
    "net.ipv4.ip_local_port_range"
} else {
    "net.inet.ip.portrange"
};

/// Tells the operator when sockets cannot be opened.
pub struct ShortageLog {
    warn: fn(&str),
    last_report: Cell<Option<Instant>>,
}

impl ShortageLog {
    pub fn new(warn: fn(&str)) -> Self {
        Self { warn, last_report: Cell::new(None) }
    }

    /// Reports an error that is a shortage, and gives it the kind `QuotaExceeded`. Any other is
    /// returned as it is.
    pub fn check(&self, error: io::Error) -> io::Error {
        let Some(remedy) = remedy(&error) else { return error };
        if self.last_report.get().is_none_or(|time| time.elapsed() >= REPORT_INTERVAL) {
            self.last_report.set(Some(Instant::now()));
            (self.warn)(&format!("queries fail, as no socket can be opened ({error}); {remedy}"));
        }
        io::Error::new(io::ErrorKind::QuotaExceeded, error)
    }
}

fn remedy(error: &io::Error) -> Option<String> {
    Some(match Errno::from_raw(error.raw_os_error()?) {
        Errno::EMFILE => {
            let (limit, _) = getrlimit(Resource::RLIMIT_NOFILE).ok()?;
            format!("raise the limit of {limit} open files, with `ulimit -n` or LimitNOFILE")
        }
        Errno::ENFILE => format!("raise the system's limit on open files, {FILES_SETTING}"),
        Errno::ENOBUFS | Errno::ENOMEM => "free some memory".into(),
        // Linux gives these when no ephemeral port is left: for bind(2), and for connect(2) of UDP.
        Errno::EADDRINUSE | Errno::EAGAIN => format!("widen {PORTS_SETTING}"),
        _ => return None,
    })
}
