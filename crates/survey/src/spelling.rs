//! Reads a domain name from a name, a URL or an e-mail address, as people paste them.

use dnsgauge_wire::{NameBuf, NameError};
use url::{Host, ParseError, Url};

/// No browser takes a much longer URL.
const MAX_TEXT_BYTES: usize = 8192;

/// Why some text holds no domain name. Each message follows the quoted text.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SpellingError {
    /// It is an IP address.
    #[error("is an IP address; give the name of a zone, or of its reverse zone under .arpa")]
    Address,
    /// It is neither a name, nor a URL or an e-mail address that has one.
    #[error("is not a domain name, a URL or an e-mail address; give a name such as example.nl")]
    NotAName,
    /// It breaks a rule of RFC 1035.
    #[error(transparent)]
    Name(#[from] NameError),
}

/// Returns the name in lower case, with international labels in their `xn--` form (UTS #46).
pub fn read_name(text: &str) -> Result<NameBuf, SpellingError> {
    let is_wrapping = |it: char| it.is_whitespace() || "\"'`<>(),;‘’“”\u{feff}".contains(it);
    let text = text.trim_matches(is_wrapping);
    if text.len() > MAX_TEXT_BYTES || text.contains(char::is_control) {
        return Err(SpellingError::NotAName);
    } else if text.parse::<std::net::IpAddr>().is_ok() {
        return Err(SpellingError::Address);
    } else if matches!(text, "" | ".") || is_classless_reverse(text) {
        return Ok(text.to_ascii_lowercase().parse()?);
    }
    // Only the schemes of the web have their hosts read as domain names, so `http` replaces any other.
    let is_scheme = |it: &str| it.chars().all(|it| it.is_ascii_alphanumeric() || it == '+');
    let rest = text.split_once("://").filter(|it| is_scheme(it.0)).map_or(text, |it| it.1);
    // A path names a file, and a backslash would end the host without a word.
    if rest.starts_with(['/', '.']) && rest.contains('/') || rest.contains('\\') {
        return Err(SpellingError::NotAName);
    }
    match Url::parse(&format!("http://{rest}")).as_ref().map(Url::host) {
        Ok(Some(Host::Domain(name))) => Ok(bare(name).parse()?),
        Ok(Some(_)) | Err(ParseError::InvalidIpv6Address) => Err(SpellingError::Address),
        _ => Err(SpellingError::NotAName),
    }
}

/// Such a zone has a slash in its first label (RFC 2317), which would start the path of a URL.
fn is_classless_reverse(text: &str) -> bool {
    let is_reverse = text.trim_end_matches('.').to_ascii_lowercase().ends_with(".in-addr.arpa");
    is_reverse && !text.contains([':', '@', ' '])
}

/// Certificates write `*.example.nl`, and people write `.nl`.
fn bare(name: &str) -> &str {
    let rest = name.strip_prefix("*.").or_else(|| name.strip_prefix('.'));
    rest.filter(|rest| !rest.is_empty() && !rest.starts_with('.')).unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_name() {
        for text in [
            "xn--bcher-kva.example",
            "XN--BCHER-KVA.Example.",
            " Bücher.example\n",
            "bu\u{308}cher。example",
            "https://user:secret@BÜCHER.example:8443/a/b?c=d@e.example#f",
            "b%C3%BCcher.example/index.html?to=https://other.example",
            "imaps://bücher.example",
            "mailto:anna@bücher.example?subject=x",
            "Anna <anna+dns@bücher.example>,",
            "@bücher.example",
            "*.bücher.example",
            "\"bücher.example\"",
        ] {
            assert_eq!(read_name(text).unwrap().to_string(), "xn--bcher-kva.example.", "{text}");
        }
    }

    #[test]
    fn names_that_no_browser_would_visit_are_kept() {
        for (text, name) in [
            (".", "."),
            (".NL", "nl."),
            ("_dmarc.example.nl", "_dmarc.example.nl."),
            ("0/25.2.0.192.IN-ADDR.ARPA", "0/25.2.0.192.in-addr.arpa."),
            ("faß.de", "xn--fa-hia.de."),
        ] {
            assert_eq!(read_name(text).unwrap().to_string(), name);
        }
    }

    #[test]
    fn what_is_no_name_is_refused_with_its_cause() {
        use SpellingError::*;
        for (text, error) in [
            ("192.0.2.1", Address),
            ("2001:db8::1", Address),
            ("https://[2001:db8::1]/", Address),
            ("two words", NotAName),
            ("./example.zone", NotAName),
            ("/etc/bind/db.example", NotAName),
            ("a\tb.example", NotAName),
            ("https://", NotAName),
            ("", Name(NameError::Empty)),
            ("a..example", Name(NameError::EmptyLabel)),
            (&"a".repeat(64), Name(NameError::LabelTooLong)),
        ] {
            assert_eq!(read_name(text), Err(error), "{text}");
        }
    }
}
