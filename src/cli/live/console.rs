//! Standard output and standard error, for a command that must never wait for their readers.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use dnsgauge_render as render;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::stop::Stop;

/// The most text that may wait for each reader. Beyond it, the oldest texts are dropped.
const MAX_WAITING_BYTES: usize = 4 << 20;

/// Both streams. Clones share them.
#[derive(Clone)]
pub struct Console {
    results: Arc<Printer>,
    messages: Arc<Printer>,
}

/// The texts for one stream, which a thread of its own writes.
#[derive(Default)]
struct Printer {
    backlog: Mutex<Backlog>,
    changed: Condvar,
}

#[derive(Default)]
struct Backlog {
    texts: VecDeque<String>,
    bytes: usize,
    /// This is written before the next text, and is never dropped.
    header: String,
    is_writing: bool,
    dropped: u64,
    /// Nothing is written after an error.
    error: Option<io::Error>,
}

impl Console {
    /// Requests a `stop` when the reader of standard output closes its pipe. Any other failure of
    /// standard output does so only if it `is_only_output`.
    pub fn start(stop: &Stop, is_only_output: bool) -> io::Result<Self> {
        let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let stderr = File::from(io::stderr().as_fd().try_clone_to_owned()?);
        let identity = |file: &File| file.metadata().map(|it| (it.dev(), it.ino()));
        let is_one_stream = identity(&stdout)? == identity(&stderr)?;
        let kind = stdout.metadata()?.file_type();
        // With `2>&1`, a second thread would write into the middle of a long line.
        let messages = (!is_one_stream).then(|| Printer::start(stderr, |_| {})).transpose()?;
        let (on_error, on_close, warnings) = (stop.clone(), stop.clone(), messages.clone());
        let results = Printer::start(stdout, move |error| {
            if is_only_output || error.kind() == io::ErrorKind::BrokenPipe {
                on_error.request();
            } else if let Some(warnings) = warnings {
                warnings.push(format!(
                    "warning: standard output failed ({error}), so no more forecasts are printed; \
                     collecting goes on\n"
                ));
            }
        })?;
        let messages = messages.unwrap_or_else(|| results.clone());
        if is_only_output || kind.is_fifo() || kind.is_socket() {
            thread::Builder::new().spawn(move || {
                if wait_for_stdout_to_close().is_ok() {
                    on_close.request();
                }
            })?;
        }
        Ok(Self { results, messages })
    }

    /// Sets what standard output gets before the next text.
    pub fn print_header(&self, header: String) {
        self.results.lock().header = header;
    }

    /// Queues a text for standard output.
    pub fn print(&self, text: String) {
        self.results.push(text);
    }

    /// Queues a line for standard error.
    pub fn tell(&self, kind: &str, message: &str) {
        self.messages.push(format!("{kind}: {}\n", render::printable(message)));
    }

    /// How many texts were dropped from standard output's queue.
    pub fn unprinted(&self) -> u64 {
        self.results.lock().dropped
    }

    /// Waits at most `timeout` for standard output, and returns whether it has taken everything.
    /// A closed pipe is no error: its reader has seen enough, as `head` does.
    pub fn flush_results(&self, timeout: Duration) -> io::Result<bool> {
        let mut backlog = self.results.wait_until_idle(timeout);
        match &mut backlog.error {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(std::mem::replace(error, error.kind().into()))
            }
            _ => Ok(backlog.is_idle()),
        }
    }

    /// The same for standard error, whose failure cannot be reported anywhere.
    pub fn flush_messages(&self, timeout: Duration) -> bool {
        self.messages.wait_until_idle(timeout).is_idle()
    }
}

/// A write would show this too, but the next one may be a day away.
fn wait_for_stdout_to_close() -> nix::Result<()> {
    let stdout = io::stdout();
    loop {
        // Errors and hang-ups are reported without being asked for (poll(2)).
        match poll(&mut [PollFd::new(stdout.as_fd(), PollFlags::empty())], PollTimeout::NONE) {
            Err(Errno::EINTR) => {}
            result => return result.map(drop),
        }
    }
}

impl Backlog {
    fn is_idle(&self) -> bool {
        self.error.is_some() || self.texts.is_empty() && !self.is_writing
    }

    fn pop(&mut self) -> Option<String> {
        self.texts.pop_front().inspect(|text| self.bytes -= text.len())
    }
}

impl Printer {
    fn start(
        mut stream: impl Write + Send + 'static,
        on_error: impl FnOnce(&io::Error) + Send + 'static,
    ) -> io::Result<Arc<Self>> {
        let printer = Arc::new(Self::default());
        let own = printer.clone();
        thread::Builder::new().spawn(move || {
            let error = loop {
                if let Err(error) = stream.write_all(own.next_text().as_bytes()) {
                    break error;
                }
            };
            on_error(&error);
            own.lock().error = Some(error);
            own.changed.notify_all();
        })?;
        Ok(printer)
    }

    fn push(&self, text: String) {
        let mut backlog = self.lock();
        if backlog.error.is_some() {
            backlog.dropped += 1;
            return;
        }
        while backlog.bytes + text.len() > MAX_WAITING_BYTES && backlog.pop().is_some() {
            backlog.dropped += 1;
        }
        backlog.bytes += text.len();
        backlog.texts.push_back(text);
        self.changed.notify_all();
    }

    /// Says that the last text is written, and waits for another.
    fn next_text(&self) -> String {
        let mut backlog = self.lock();
        backlog.is_writing = false;
        self.changed.notify_all();
        loop {
            if let Some(text) = backlog.pop() {
                backlog.is_writing = true;
                return std::mem::take(&mut backlog.header) + &text;
            }
            backlog = self.changed.wait(backlog).unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn wait_until_idle(&self, timeout: Duration) -> MutexGuard<'_, Backlog> {
        let waited = self.changed.wait_timeout_while(self.lock(), timeout, |it| !it.is_idle());
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    fn lock(&self) -> MutexGuard<'_, Backlog> {
        self.backlog.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};

    use super::*;

    #[test]
    fn a_reader_that_comes_late_gets_the_header_and_the_newest_texts_whole() -> io::Result<()> {
        let (reader, writer) = io::pipe()?;
        let printer = Printer::start(writer, |_| {})?;
        printer.lock().header = "header\n".into();
        let text = |number: usize| format!("{number:9999}");
        (0..1000).for_each(|number| printer.push(text(number) + "\n"));
        assert!(printer.lock().bytes <= MAX_WAITING_BYTES);

        let printed = 1000 - printer.lock().dropped as usize;
        let lines = BufReader::new(reader).lines().take(1 + printed);
        let lines = lines.collect::<io::Result<Vec<_>>>()?;
        assert_eq!(lines[0], "header");
        assert!(lines.ends_with(&Vec::from_iter((600..1000).map(text))));
        Ok(())
    }
}
