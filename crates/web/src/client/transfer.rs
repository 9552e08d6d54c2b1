//! The result of a transfer, and what HTTP/1.1 and HTTP/3 have in common.

use std::io;

use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, LOCATION, USER_AGENT};

use crate::url::Url;

pub const MAX_HEADER_BYTES: usize = 32 << 10;

/// What a server answered.
#[derive(Debug, Eq, PartialEq)]
pub enum Download {
    /// The file.
    File(Vec<u8>),
    /// A redirect to this URL.
    Redirect(Url),
    /// An error status, or a redirect that must not be followed.
    Unavailable,
}

pub fn request(target: String) -> http::request::Builder {
    http::Request::get(target).header(USER_AGENT, "dnsgauge").header(ACCEPT_ENCODING, "identity")
}

/// The result, if the response's status and headers decide it. `None` means that the file follows.
pub fn result_of_headers<B>(
    url: &Url,
    response: &http::Response<B>,
    limit: usize,
) -> io::Result<Option<Download>> {
    let header = |name| response.headers().get(name)?.to_str().ok();
    let length = header(CONTENT_LENGTH).and_then(|it| it.parse::<u64>().ok());
    Ok(match response.status().as_u16() {
        200 if length > Some(limit as u64) => return Err(io::ErrorKind::FileTooLarge.into()),
        200 => None,
        301..=303 | 307 | 308 => Some(
            header(LOCATION)
                .and_then(|it| url.join(it))
                .map_or(Download::Unavailable, Download::Redirect),
        ),
        _ => Some(Download::Unavailable),
    })
}

pub fn append(file: &mut Vec<u8>, part: &[u8], limit: usize) -> io::Result<()> {
    if file.len() + part.len() > limit {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    file.extend_from_slice(part);
    Ok(())
}
