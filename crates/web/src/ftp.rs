//! The lines of FTP's control connection (RFC 959). The libraries read them without a limit.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

const MAX_LINE_BYTES: u64 = 4096;

pub struct Control(BufReader<TcpStream>);

impl Control {
    pub fn new(stream: TcpStream) -> Self {
        Self(BufReader::new(stream))
    }

    pub fn stream(&self) -> &TcpStream {
        self.0.get_ref()
    }

    pub async fn read(&mut self) -> io::Result<String> {
        let mut line = Vec::new();
        (&mut self.0).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await?;
        match line.last() {
            Some(b'\n') => Ok(String::from_utf8_lossy(line.trim_ascii_end()).into()),
            _ => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }

    pub async fn write(&mut self, line: &str) -> io::Result<()> {
        self.0.write_all(format!("{line}\r\n").as_bytes()).await
    }
}
