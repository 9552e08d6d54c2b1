//! URLs, without credentials.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use http::Uri;

const MAX_BYTES: usize = 2048;

/// How a file is fetched.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Scheme {
    /// HTTP/1.1
    Http,
    /// HTTP/1.1 over TLS.
    Https,
    /// HTTP/3
    H3,
    /// Anonymous, passive FTP.
    Ftp,
    /// TXT records. The caller fetches these, as this crate knows no DNS.
    Dns,
}

impl Scheme {
    /// Every scheme.
    pub const ALL: [Self; 5] = [Self::Http, Self::Https, Self::H3, Self::Ftp, Self::Dns];

    /// What a URL starts with, before the colon.
    pub fn name(self) -> &'static str {
        ["http", "https", "h3", "ftp", "dns"][self as usize]
    }

    /// Whether a server needs a certificate.
    pub fn has_tls(self) -> bool {
        matches!(self, Self::Https | Self::H3)
    }

    fn port(self) -> u16 {
        [80, 443, 443, 21, 53][self as usize]
    }
}

/// The host of a URL.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Host {
    /// A name in lower case, without a final dot.
    Name(String),
    /// A literal address.
    Address(IpAddr),
}

/// A URL that was checked.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Url {
    /// The protocol.
    pub scheme: Scheme,
    /// The server.
    pub host: Host,
    /// The URL's port, or the scheme's default.
    pub port: u16,
    /// The path with any query. It starts with a slash, and is printable ASCII.
    pub path: String,
}

impl FromStr for Url {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str =
            "write SCHEME://HOST[:PORT]/PATH in ASCII, with http, https, h3, ftp or dns";
        let is_plain = text.len() <= MAX_BYTES && text.bytes().all(|it| it.is_ascii_graphic());
        let uri: Uri = text.parse().ok().filter(|_| is_plain).ok_or(FORM)?;
        let (scheme, authority) = uri.scheme_str().zip(uri.authority()).ok_or(FORM)?;
        let scheme = Scheme::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(scheme));
        let (scheme, host) = (scheme.ok_or(FORM)?, authority.host());
        if authority.as_str().contains('@') {
            return Err("it must not hold a user or a password; remove that");
        }
        let port = match authority.as_str()[host.len()..].strip_prefix(':') {
            None => scheme.port(),
            Some(digits) => digits.parse().map_err(|_| "give a port of up to 65535")?,
        };
        let name = host.strip_suffix('.').unwrap_or(host);
        let is_label = |label: &str| {
            let is_allowed = |it: u8| it.is_ascii_alphanumeric() || b"-_".contains(&it);
            (1..=63).contains(&label.len()) && label.bytes().all(is_allowed)
        };
        let host = match host.trim_matches(['[', ']']).parse() {
            Ok(address) => Host::Address(address),
            Err(_) if name.len() <= 253 && name.split('.').all(is_label) => {
                Host::Name(name.to_ascii_lowercase())
            }
            Err(_) => return Err("its host is no name and no address; correct it"),
        };
        if scheme == Scheme::Dns && (port != scheme.port() || matches!(host, Host::Address(_))) {
            return Err("a dns URL has a name and no port, as in dns://keys.example.nl");
        }
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        let path = format!("/{}{query}", uri.path().strip_prefix('/').unwrap_or_default());
        Ok(Self { scheme, host, port, path })
    }
}

impl Url {
    /// Resolves the target of a redirect (RFC 3986 §5.2). Returns `None` unless the result is HTTP
    /// of some version.
    pub fn join(&self, target: &str) -> Option<Self> {
        let start = format!("{}://{}", self.scheme.name(), self.authority());
        let path = self.path.split('?').next()?;
        let has_scheme = target.split(['/', '?']).next()?.contains(':');
        let whole = match target.as_bytes() {
            _ if has_scheme => target.into(),
            [b'/', b'/', ..] => format!("{}:{target}", self.scheme.name()),
            [b'/', ..] => format!("{start}{target}"),
            [b'?', ..] => format!("{start}{path}{target}"),
            _ => format!("{start}{}/{target}", path.rsplit_once('/')?.0),
        };
        let mut url: Self = whole.parse().ok()?;
        // An HTTP/3 server writes `https` in its own URLs, although it need not listen on TCP.
        let is_same = (&url.host, url.port) == (&self.host, self.port);
        if is_same && (self.scheme, url.scheme) == (Scheme::H3, Scheme::Https) {
            url.scheme = Scheme::H3;
        }
        matches!(url.scheme, Scheme::Http | Scheme::Https | Scheme::H3).then_some(url)
    }

    /// The last segment of its path.
    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn authority(&self) -> String {
        let host = match &self.host {
            Host::Address(IpAddr::V6(address)) => format!("[{address}]"),
            host => host.to_string(),
        };
        if self.port == self.scheme.port() { host } else { format!("{host}:{}", self.port) }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Address(address) => address.fmt(f),
        }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", self.scheme.name(), self.authority(), self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_written_back_in_one_form() {
        for (written, canonical) in [
            ("HTTP://Keys.Example.:80", "http://keys.example/"),
            ("h3://[2001:DB8::1]:8443/a/B?c", "h3://[2001:db8::1]:8443/a/B?c"),
            ("ftp://192.0.2.1/k#part", "ftp://192.0.2.1/k"),
            ("dns://_keys.example", "dns://_keys.example/"),
        ] {
            assert_eq!(written.parse::<Url>().unwrap().to_string(), canonical);
        }
        let wrong = "a.example/k file:///k http://a@b/ http://a:99999/ http://a..b/ http:///k \
                     ftp://a/k\r\nDELE http://é/ dns://a:54 dns://192.0.2.1";
        for text in wrong.split(' ') {
            assert!(text.parse::<Url>().is_err(), "{text}");
        }
    }

    #[test]
    fn redirects_stay_with_http() {
        let base: Url = "h3://a/b/c?q".parse().unwrap();
        for (target, expected) in [
            ("d", Some("h3://a/b/d")),
            ("/d:e", Some("h3://a/d:e")),
            ("?y", Some("h3://a/b/c?y")),
            ("//g:1/h", Some("h3://g:1/h")),
            ("https://a/d", Some("h3://a/d")),
            ("https://g/d", Some("https://g/d")),
            ("ftp://a/d", None),
            ("mailto:a", None),
        ] {
            assert_eq!(base.join(target).map(|it| it.to_string()).as_deref(), expected);
        }
    }
}
