//! One exchange over a blocking TCP connection, for clients that need no async runtime.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Instant;

use dnsgauge_wire::tcp::{Deframer, frame};

/// Sends a query, and returns the first message that comes back before `deadline`.
pub fn exchange_over_tcp(
    stream: &mut TcpStream,
    query: &[u8],
    deadline: Instant,
) -> io::Result<Vec<u8>> {
    stream.write_all(&frame(query))?;
    let (mut input, mut part) = (Deframer::default(), [0; 16_384]);
    loop {
        if let Some(message) = input.next_message() {
            return Ok(message.to_vec());
        }
        let left = deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Err(ErrorKind::TimedOut.into());
        }
        stream.set_read_timeout(Some(left))?;
        match stream.read(&mut part) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(count) => input.push(&part[..count]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::{Shutdown, TcpListener};
    use std::time::Duration;

    use super::*;

    #[test]
    fn only_a_complete_message_is_returned() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let exchange = |sent: &[u8], seconds| {
            let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            let mut server = listener.accept().unwrap().0;
            server.write_all(sent).unwrap();
            server.shutdown(Shutdown::Write).unwrap();
            let deadline = Instant::now() + Duration::from_secs(seconds);
            exchange_over_tcp(&mut client, b"query", deadline).map_err(|error| error.kind())
        };
        assert_eq!(exchange(b"\0\x02ok", 60), Ok(b"ok".to_vec()));
        assert_eq!(exchange(b"\0\x03ok", 60), Err(ErrorKind::UnexpectedEof));
        assert_eq!(exchange(b"", 0), Err(ErrorKind::TimedOut));
    }
}
