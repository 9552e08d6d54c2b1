//! Tells a zone file with an error from a file that was never meant to be a zone.

/// Whether some line is a directive, an SOA record, or a common record with its TTL or class.
pub fn looks_like_zone(text: &[u8]) -> bool {
    text.split(|byte| matches!(byte, b'\n' | b'\r')).any(is_zone_line)
}

/// Whether a file starts as BIND's binary formats `raw` and `map` do: with the number of the format
/// and of its version, in four bytes each.
pub fn is_raw_zone(start: &[u8]) -> bool {
    matches!(start, [0, 0, 0, 2 | 3, 0, 0, 0, 0 | 1, ..])
}

fn is_zone_line(line: &[u8]) -> bool {
    let is_among = |word: &[u8], all: &[&str]| {
        all.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
    };
    let mut words = line.split(u8::is_ascii_whitespace);
    let owner = words.next().unwrap_or_default();
    if is_among(owner, &["$ORIGIN", "$TTL", "$INCLUDE", "$GENERATE"]) {
        return true;
    }
    let mut has_ttl_or_class = false;
    let rtype = words.filter(|word| !word.is_empty()).find(|word| {
        let is_before_type = word[0].is_ascii_digit() || is_among(word, &["IN"]);
        has_ttl_or_class |= is_before_type;
        !is_before_type
    });
    let rtype = rtype.filter(|_| !owner.starts_with(b";") && !owner.starts_with(b"#"));
    rtype.is_some_and(|rtype| match has_ttl_or_class {
        true => is_among(rtype, &["SOA"]) || matches!(rtype, b"NS" | b"A" | b"AAAA" | b"MX"),
        false => rtype == b"SOA" && (owner.is_empty() || owner == b"@" || owner.contains(&b'.')),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_and_configuration_are_no_zones() {
        for text in ["$ttl 1h", "x\r@ SOA ns", "a. 1h in soa (", "www IN A 300.1", "\t60 MX"] {
            assert!(looks_like_zone(text.as_bytes()), "{text}");
        }
        for text in ["", "The SOA is first.", "; @ IN SOA", "zone \"a\" IN {", "put in a file"] {
            assert!(!looks_like_zone(text.as_bytes()), "{text}");
        }
    }
}
