//! Opens one input: decompresses it, and recognises its format.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, sync_channel};

use dnsgauge_profile::{Profile, looks_like_profile};

use super::compression::{Compression, MAGIC_BYTES, other_format};
use super::location::Input;
use super::meter::Meter;
use crate::error::{ReadError, ReadErrorKind};
use crate::formats::{Buffer, CaptureFile, Format};

/// A Profile with every table full unpacks to less than half of this.
const MAX_PROFILE_MIB: u64 = 512;

/// A Profile is compressed already, and may be compressed again for transport.
const MAX_LAYERS: usize = 3;

/// How many chunks are decompressed ahead for the file that is being read, and for one that waits.
const CHUNKS_OF_CURRENT: usize = 4;
pub const CHUNKS_OF_NEXT: usize = 192;

/// Beyond the first `FREE_BYTES`, data that expands by more than this factor is a decompression
/// bomb. Traffic and text stay below a fifth of the factor, and gzip can reach twice it.
const FREE_BYTES: u64 = 64 << 20;
const MAX_EXPANSION: u64 = 500;

/// What an input turned out to hold.
pub enum Contents {
    Capture(Box<CaptureFile>),
    Profile(Buffer),
}

/// Reads one saved Profile, and refuses anything else.
pub fn read_profile(input: &Input) -> Result<Profile, ReadError> {
    open(input, None).and_then(Contents::into_profile).map_err(|kind| kind.of(&input.name()))
}

/// Opens an input. Give a meter if all of it will be read: a thread then decompresses it ahead.
pub fn open(input: &Input, meter: Option<&Meter>) -> Result<Contents, ReadErrorKind> {
    open_with(input, meter.map(|meter| (meter, CHUNKS_OF_CURRENT)))
}

/// Opens an input like [`open`], with a given number of chunks to decompress ahead.
pub fn open_with(input: &Input, ahead: Option<(&Meter, usize)>) -> Result<Contents, ReadErrorKind> {
    let buffer = decompress(input, ahead)?;
    match buffer.unread() {
        [] => Err(ReadErrorKind::Empty),
        start if looks_like_profile(start) => Ok(Contents::Profile(buffer)),
        start => match Format::of(start) {
            Some(format) => Ok(Contents::Capture(Box::new(CaptureFile::open(format, buffer)?))),
            None if start.windows(12).take(8192).any(|it| it == b"start-period") => {
                Err(ReadErrorKind::Statistics)
            }
            None if start.starts_with(b"{") => Err(ReadErrorKind::JsonReport),
            None => Err(ReadErrorKind::UnknownFormat { supported: Format::names() }),
        },
    }
}

/// Returns the decompressed bytes of an input, with enough of them read to recognise its format.
pub fn decompress(input: &Input, ahead: Option<(&Meter, usize)>) -> Result<Buffer, ReadErrorKind> {
    let (mut source, packed) = (input.bytes()?, Meter::default());
    if let Some((meter, _)) = ahead {
        source = meter.attach(source);
    }
    let mut buffer = Buffer::new(packed.attach(source));
    buffer.fill(MAGIC_BYTES).map_err(ReadErrorKind::Io)?;
    let mut layers = 0;
    while let Some(compression) = Compression::of(buffer.unread()) {
        layers += 1;
        if layers > MAX_LAYERS {
            return Err(ReadErrorKind::TooManyLayers { limit: MAX_LAYERS });
        }
        let decoder =
            compression.decoder(buffer.into_reader()).map_err(ReadErrorKind::Decompression)?;
        let decoder = Box::new(Bounded { decoder, packed: packed.clone(), unpacked: 0 });
        buffer = Buffer::new(match ahead {
            Some((_, chunks)) => Box::new(Ahead::of(decoder, chunks)),
            None => decoder,
        });
        buffer.fill(MAGIC_BYTES).map_err(|error| compression.explain(error))?;
    }
    other_format(buffer.unread())
        .filter(|_| Format::of(buffer.unread()).is_none())
        .map_or(Ok(buffer), Err)
}

impl Contents {
    /// Reads the rest of an input that must hold a Profile.
    pub fn into_profile(self) -> Result<Profile, ReadErrorKind> {
        let Self::Profile(buffer) = self else { return Err(ReadErrorKind::NotAProfile) };
        let mut json = buffer.into_reader().take(MAX_PROFILE_MIB << 20);
        let profile = Profile::from_json(io::BufReader::new(&mut json));
        if json.limit() == 0 {
            return Err(ReadErrorKind::ProfileTooLarge { limit_mib: MAX_PROFILE_MIB });
        }
        profile.map_err(ReadErrorKind::Profile)
    }
}

/// A decoder that fails once its output has grown by more than `MAX_EXPANSION`.
struct Bounded {
    decoder: Box<dyn Read + Send>,
    /// Counts the bytes of the outermost layer.
    packed: Meter,
    unpacked: u64,
}

impl Read for Bounded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unpacked > FREE_BYTES.max(MAX_EXPANSION * self.packed.bytes()) {
            return Err(io::Error::other(format!(
                "it unpacks to over {MAX_EXPANSION} times its size, which is the limit"
            )));
        }
        self.decoder.read(buffer).inspect(|&count| self.unpacked += count as u64)
    }
}

/// Runs a reader on a thread of its own, which ends when this is dropped.
struct Ahead {
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
}

impl Ahead {
    const CHUNK_BYTES: u64 = 256 << 10;

    fn of(mut source: Box<dyn Read + Send>, chunks: usize) -> Self {
        let (sender, chunks) = sync_channel(chunks);
        std::thread::spawn(move || {
            loop {
                let mut chunk = Vec::with_capacity(Self::CHUNK_BYTES as usize);
                let result = source.by_ref().take(Self::CHUNK_BYTES).read_to_end(&mut chunk);
                // The bytes that were read before an error are delivered first.
                let delivered = !chunk.is_empty() && sender.send(Ok(chunk)).is_ok();
                match result {
                    Err(error) => break drop(sender.send(Err(error))),
                    Ok(_) if !delivered => break,
                    Ok(_) => {}
                }
            }
        });
        Self { chunks, chunk: Cursor::default() }
    }
}

impl Read for Ahead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            let Ok(next) = self.chunks.recv() else { return Ok(0) };
            self.chunk = Cursor::new(next?);
        }
        self.chunk.read(buffer)
    }
}
