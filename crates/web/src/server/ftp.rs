//! Anonymous, passive FTP that only sends files (RFC 959, RFC 2428).

use std::io;
use std::net::IpAddr;
use std::rc::Rc;

use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};

use super::request::Session;
use crate::ftp::Control;

pub async fn serve(stream: TcpStream, session: Rc<Session>) -> io::Result<()> {
    let own = stream.local_addr()?.ip();
    let (mut control, mut passive) = (Control::new(stream), None);
    let file = |path: &str| Some(session.answer("", path, "")).filter(|it| it.status == 200);
    control.write("220 Ready").await?;
    loop {
        let line = control.read().await?;
        let (command, argument) = line.split_once(' ').unwrap_or((&line, ""));
        let reply = match (command.to_ascii_uppercase().as_str(), own) {
            ("USER", _) => "331 Any password will do".into(),
            ("PASS", _) => "230 Logged in".into(),
            ("TYPE" | "NOOP", _) => "200 OK".into(),
            ("PWD", _) => "257 \"/\"".into(),
            ("CWD", _) => "250 OK".into(),
            ("QUIT", _) => return control.write("221 Bye").await,
            ("EPSV", _) => {
                let port = passive.insert(TcpListener::bind((own, 0)).await?).local_addr()?.port();
                format!("229 Entering Extended Passive Mode (|||{port}|)")
            }
            ("PASV", IpAddr::V4(address)) => {
                let port = passive.insert(TcpListener::bind((own, 0)).await?).local_addr()?.port();
                let address = address.to_string().replace('.', ",");
                format!("227 Entering Passive Mode ({address},{},{})", port >> 8, port & 255)
            }
            ("SIZE", _) => file(argument)
                .map_or("550 No such file".into(), |it| format!("213 {}", it.body.len())),
            ("RETR", _) => match (file(argument), passive.take()) {
                (None, _) => "550 No such file".into(),
                (_, None) => "425 Use EPSV or PASV first".into(),
                (Some(file), Some(listener)) => {
                    control.write("150 Sending").await?;
                    let (mut data, client) = listener.accept().await?;
                    // Somebody else may have guessed the port (RFC 2577 §8).
                    if client.ip() != session.client {
                        return control.write("425 That came from another address").await;
                    }
                    data.write_all(&file.body).await?;
                    "226 Sent".into()
                }
            },
            _ => "502 Not implemented".to_owned(),
        };
        control.write(&reply).await?;
    }
}
