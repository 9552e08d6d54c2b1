//! Anonymous, passive FTP (RFC 959, RFC 2428).

use std::io;

use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

use super::transfer::Download;
use crate::ftp::Control;
use crate::{Url, connect};

const MAX_REPLY_LINES: usize = 200;

pub struct Connection(Control);

pub async fn open(stream: TcpStream) -> io::Result<Connection> {
    let mut connection = Connection(Control::new(stream));
    connection.reply().await?;
    if connection.ask("USER anonymous").await?.starts_with('3') {
        connection.ask("PASS dnsgauge@").await?;
    }
    match connection.ask("TYPE I").await?.starts_with('2') {
        true => Ok(connection),
        false => Err(io::ErrorKind::PermissionDenied.into()),
    }
}

impl Connection {
    pub async fn get(&mut self, url: &Url, limit: usize) -> io::Result<Download> {
        let port = match extended_port(&self.ask("EPSV").await?) {
            None => classic_port(&self.ask("PASV").await?),
            port => port,
        };
        // The address in the reply is ignored, or the server could send us anywhere (RFC 2577 §3).
        let (own, mut server) = (self.0.stream().local_addr()?, self.0.stream().peer_addr()?);
        server.set_port(port.ok_or(io::ErrorKind::InvalidData)?);
        // The path is relative to the login's folder (RFC 1738 §3.2.2).
        self.0.write(&format!("RETR {}", &url.path[1..])).await?;
        let data = connect(Some(own.ip()), server).await;
        if !self.reply().await?.starts_with('1') {
            return Ok(Download::Unavailable);
        }
        let mut file = Vec::new();
        if data?.take(limit as u64 + 1).read_to_end(&mut file).await? > limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(if self.reply().await?.starts_with('2') {
            Download::File(file)
        } else {
            Download::Unavailable
        })
    }

    async fn ask(&mut self, command: &str) -> io::Result<String> {
        self.0.write(command).await?;
        self.reply().await
    }

    /// The last line of a reply (RFC 959 §4.2).
    async fn reply(&mut self) -> io::Result<String> {
        let first = self.0.read().await?;
        if first.as_bytes().get(3) != Some(&b'-') {
            return Ok(first);
        }
        for _ in 0..MAX_REPLY_LINES {
            let line = self.0.read().await?;
            if line.get(..3) == first.get(..3) && line.as_bytes().get(3) != Some(&b'-') {
                return Ok(line);
            }
        }
        Err(io::ErrorKind::InvalidData.into())
    }
}

fn numbers(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_digit()).filter(|it| !it.is_empty())
}

fn extended_port(reply: &str) -> Option<u16> {
    numbers(reply.strip_prefix("229")?.split_once('(')?.1).next()?.parse().ok()
}

fn classic_port(reply: &str) -> Option<u16> {
    let mut last = numbers(reply.strip_prefix("227")?).rev().map(|it| it.parse().ok());
    Some(u16::from_le_bytes([last.next()??, last.next()??]))
}
