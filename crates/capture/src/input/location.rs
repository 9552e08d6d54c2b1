//! Where the bytes of an input come from.

use std::fmt;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::ReadErrorKind;

/// Where traffic is read from. Its format and its compression are recognised by content.
#[derive(Clone, Debug)]
pub enum Input {
    /// A file, a named pipe, or a folder with everything below it.
    Path(PathBuf),
    /// Standard input.
    Stdin,
    /// Bytes in memory, with a name for messages.
    Memory(String, Arc<[u8]>),
    /// A temporary file that holds a copy of a pipe, with the name of that pipe.
    Copy(String, PathBuf),
    /// Any reader, with a name for messages. [`Input::reader`] makes one.
    Reader(String, SharedReader),
}

/// A reader that the clones of an [`Input`] share. Only the first to use it gets its bytes.
#[derive(Clone)]
pub struct SharedReader(Arc<Mutex<Option<Box<dyn Read + Send>>>>);

impl Input {
    /// Returns an input that takes its bytes from `reader`. It can be read once.
    pub fn reader(name: impl Into<String>, reader: impl Read + Send + 'static) -> Self {
        Self::Reader(name.into(), SharedReader(Arc::new(Mutex::new(Some(Box::new(reader))))))
    }

    /// The name by which errors and warnings refer to the input.
    pub fn name(&self) -> String {
        match self {
            Self::Path(path) => path.display().to_string(),
            Self::Stdin => "standard input".into(),
            Self::Memory(name, _) | Self::Copy(name, _) | Self::Reader(name, _) => name.clone(),
        }
    }

    /// Opens the input, without decompressing it.
    pub(super) fn bytes(&self) -> Result<Box<dyn Read + Send>, ReadErrorKind> {
        Ok(match self {
            Self::Path(path) | Self::Copy(_, path) => {
                Box::new(File::open(path).map_err(ReadErrorKind::Io)?)
            }
            Self::Stdin => Box::new(io::stdin()),
            Self::Memory(_, bytes) => Box::new(Cursor::new(bytes.clone())),
            Self::Reader(_, SharedReader(shared)) => {
                let reader = shared.lock().unwrap_or_else(PoisonError::into_inner).take();
                reader.ok_or(ReadErrorKind::AlreadyRead)?
            }
        })
    }
}

impl fmt::Debug for SharedReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SharedReader")
    }
}
