//! Where input comes from. Traffic and text are told apart by content, never by name.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use dnsgauge_capture::{Input, Sniffed, sniff};
use dnsgauge_files as files;
use dnsgauge_logs::LogWarning;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, InputError};
use crate::monitor::{Monitor, RunningStage, Stage};
use crate::warning::Warning;

/// One input: a file, a folder, standard input, or bytes from elsewhere. It may be compressed.
///
/// Any path converts into a source, and the path `-` is standard input.
#[derive(Clone, Debug)]
pub struct Source(pub(crate) Input);

impl<P: AsRef<Path>> From<P> for Source {
    fn from(path: P) -> Self {
        let path = path.as_ref();
        Self(if files::is_dash(path) { Input::Stdin } else { Input::Path(path.into()) })
    }
}

impl From<Source> for Input {
    fn from(source: Source) -> Self {
        source.0
    }
}

impl Source {
    /// Bytes in memory. Messages call them by `name`.
    pub fn bytes(name: impl Into<String>, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self(Input::Memory(name.into(), bytes.into()))
    }

    /// Any reader, such as a socket or a download. Messages call it by `name`.
    ///
    /// It can be read only once, even through a clone of this source.
    pub fn reader(name: impl Into<String>, reader: impl Read + Send + 'static) -> Self {
        Self(Input::reader(name, reader))
    }

    /// What messages call this source.
    pub fn name(&self) -> String {
        self.0.name()
    }

    /// Its path, if it is a file or a folder.
    pub fn path(&self) -> Option<&Path> {
        match &self.0 {
            Input::Path(path) => Some(path),
            _ => None,
        }
    }

    /// Passes the decompressed bytes to `read`. Fails if the source holds traffic.
    pub fn read_bytes<T>(
        &self,
        monitor: &Monitor,
        read: impl FnOnce(&mut dyn Read) -> T,
    ) -> Result<T, Error> {
        match self.open()? {
            Sniffed::Other(bytes) => monitored(bytes, monitor, read),
            Sniffed::Traffic(_) => Err(self.error(InputError::NotText)),
        }
    }

    /// Like [`read_bytes`](Self::read_bytes), for text. A byte-order mark is removed, and UTF-16
    /// becomes UTF-8.
    pub fn read_text<T>(
        &self,
        monitor: &Monitor,
        read: impl FnOnce(&mut dyn Read) -> T,
    ) -> Result<T, Error> {
        self.read_bytes(monitor, |bytes| read(&mut decoded(bytes)))
    }

    pub(crate) fn read_to_string(
        &self,
        monitor: &Monitor,
        limit_mib: u64,
    ) -> Result<String, Error> {
        let read =
            |text: &mut dyn Read| files::read_text_from(self.name().as_ref(), text, limit_mib);
        Ok(self.read_text(monitor, read)??)
    }

    pub(crate) fn error(&self, cause: impl Into<InputError>) -> Error {
        Error::input(self.name(), cause)
    }

    pub(crate) fn warning(&self, warning: LogWarning) -> Warning {
        Warning::Log { input: Some(self.name()), warning }
    }

    /// Whether it is a path or standard input, as opposed to bytes that the caller supplies.
    pub(crate) fn is_local(&self) -> bool {
        matches!(self.0, Input::Path(_) | Input::Stdin)
    }

    fn open(&self) -> Result<Sniffed, Error> {
        files::note_traffic(&self.0)?;
        Ok(sniff(self.0.clone())?)
    }

    fn is_same_file(&self, other: &Self) -> bool {
        self.path().zip(other.path()).is_some_and(|(a, b)| files::is_same_file(a, b))
    }
}

/// Collects a list of inputs, which must not be empty.
pub(crate) fn collect(
    sources: impl IntoIterator<Item = impl Into<Source>>,
) -> Result<Vec<Source>, Error> {
    let sources = Vec::from_iter(sources.into_iter().map(Into::into));
    if sources.is_empty() { Err(Error::NoInput) } else { Ok(sources) }
}

/// Passes each text to `read`, and returns the other sources: captures, folders and Profiles.
pub(crate) fn read_texts(
    sources: &[Source],
    monitor: &Monitor,
    mut read: impl FnMut(&Source, &mut dyn Read) -> Result<(), Error>,
) -> Result<Vec<Source>, Error> {
    let mut traffic = Vec::new();
    for (at, source) in sources.iter().enumerate() {
        match source.open()? {
            Sniffed::Traffic(input) => traffic.push(Source(input)),
            Sniffed::Other(_) if sources[..at].iter().any(|other| other.is_same_file(source)) => {
                return Err(source.error(InputError::GivenTwice));
            }
            Sniffed::Other(bytes) => {
                monitored(bytes, monitor, |bytes| read(source, &mut decoded(bytes)))??;
            }
        }
    }
    Ok(traffic)
}

fn monitored<T>(
    bytes: Box<dyn Read + Send>,
    monitor: &Monitor,
    read: impl FnOnce(&mut dyn Read) -> T,
) -> Result<T, Error> {
    monitor.run(Stage::Reading, |stage| Ok(read(&mut Monitored { bytes, done: 0, stage })))
}

/// Counts decompressed bytes, whose total is not known in advance.
struct Monitored<'a, 'b> {
    bytes: Box<dyn Read + Send>,
    done: u64,
    stage: &'a mut RunningStage<'b>,
}

impl Read for Monitored<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stage.monitor.check().map_err(io::Error::other)?;
        let count = self.bytes.read(buffer)?;
        self.done += count as u64;
        self.stage.advance(self.done, None);
        Ok(count)
    }
}

/// Without a byte-order mark of UTF-16, every octet stays as it is.
fn decoded(bytes: &mut dyn Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}
