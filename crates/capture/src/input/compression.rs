//! The compressed formats that are read, and the names of those that are not.

use std::io::{self, BufRead, BufReader, Read};

use crate::error::ReadErrorKind;

/// The most memory that a decompressor may ask for: 2^28 bytes, or 256 MiB.
const MAX_WINDOW_LOG: u32 = 28;

/// This much of a file is enough to recognise every format.
pub const MAGIC_BYTES: usize = 262;

/// Archives and compressed formats that are not read: the offset of the magic number, that number,
/// a description, and a command that unpacks them.
const OTHER_FORMATS: [(usize, &[u8], &str, &str); 10] = [
    (0, b"PK\x03\x04", "a zip archive", "unzip"),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", "7z x"),
    (0, b"Rar!\x1a\x07", "a RAR archive", "unrar x"),
    (0, b"MSCF\0\0\0\0", "a cabinet archive", "cabextract"),
    (257, b"ustar", "a tar archive", "tar xf"),
    (0, b"LZIP\x01", "compressed with lzip", "lzip -d"),
    (0, b"\x89LZO\0\r\n", "compressed with lzop", "lzop -d"),
    (0, b"\x5d\0\0", "compressed with LZMA", "unlzma"),
    (0, b"\x1f\x9d", "compressed with Unix compress", "uncompress"),
    (0, b"\xff\x06\0\0sNaPpY", "compressed with Snappy", "snzip -d"),
];

#[derive(Clone, Copy)]
pub enum Compression {
    Bzip2,
    Gzip,
    Lz4,
    Xz,
    Zstd,
}

impl Compression {
    pub fn of(start: &[u8]) -> Option<Self> {
        match start {
            // The first block, or the end of an empty stream.
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, ..]
            | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, 0x72, 0x45, ..] => Some(Self::Bzip2),
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The frame format, and the legacy one.
            [0x04, 0x22, 0x4d, 0x18, ..] | [0x02, 0x21, 0x4c, 0x18, ..] => Some(Self::Lz4),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            // Parallel compressors start with a skippable frame (RFC 8878 §3.1.2).
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    /// Every decoder goes on past the end of a member, as rotated files are often joined by `cat`.
    pub fn decoder(self, source: impl Read + Send + 'static) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(source)),
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(source)),
            Self::Lz4 => {
                Box::new(Lz4Frames(lz4_flex::frame::FrameDecoder::new(BufReader::new(source))))
            }
            Self::Xz => {
                let flags = liblzma::stream::CONCATENATED;
                let stream =
                    liblzma::stream::Stream::new_stream_decoder(1 << MAX_WINDOW_LOG, flags)?;
                Box::new(liblzma::read::XzDecoder::new_stream(source, stream))
            }
            Self::Zstd => {
                let mut decoder = zstd::Decoder::new(source)?;
                decoder.window_log_max(MAX_WINDOW_LOG)?;
                Box::new(decoder)
            }
        })
    }

    /// Why the start of a file could not be decompressed.
    pub fn explain(self, error: io::Error) -> ReadErrorKind {
        let xz_error = error.get_ref().and_then(|inner| inner.downcast_ref());
        let command = match self {
            Self::Xz if xz_error == Some(&liblzma::stream::Error::MemLimit) => "xz -d",
            // The library gives its errors as text alone.
            Self::Zstd if error.to_string().contains("too much memory") => "zstd -d --long=31",
            _ => return ReadErrorKind::Decompression(error),
        };
        ReadErrorKind::WindowTooLarge { limit_mib: 1 << (MAX_WINDOW_LOG - 20), command }
    }
}

/// Returns the error for a file that starts like an archive, or like a compression that is not read.
pub fn other_format(start: &[u8]) -> Option<ReadErrorKind> {
    let has = |at: usize, magic| start.get(at..).is_some_and(|it| it.starts_with(magic));
    let found = OTHER_FORMATS.into_iter().find(|&(at, magic, ..)| has(at, magic));
    found.map(|(_, _, format, command)| ReadErrorKind::Packed { format, command })
}

/// The library's decoder reports the end of each frame as the end of the file.
struct Lz4Frames<R: BufRead>(lz4_flex::frame::FrameDecoder<R>);

impl<R: BufRead> Read for Lz4Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(buffer)?;
            if count > 0 || buffer.is_empty() || self.0.get_mut().fill_buf()?.is_empty() {
                return Ok(count);
            }
        }
    }
}
