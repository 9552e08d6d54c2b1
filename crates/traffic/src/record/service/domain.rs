//! The registered domain that a name belongs to, as far as the name itself shows it.

use dnsgauge_wire::Name;

use crate::dns::name_key;

/// Returns a hash of the domain. It has two labels, or three below the likes of `co.uk` and in the
/// reverse tree. A wrong guess only groups names differently, which leaves a sample unbiased.
#[inline]
pub fn domain_of(name: Name<'_>) -> u64 {
    let mut last = [name; 4];
    for ancestor in name.ancestors() {
        last = [last[1], last[2], last[3], ancestor];
    }
    let [three, two, tld, _root] = last;
    let is_registry = match (two.wire(), tld.wire()) {
        ([..=3, ..], [2, ..]) => true,
        (_, tld) => tld == b"\x04arpa\0",
    };
    name_key(if is_registry { three } else { two }.wire())
}

#[cfg(test)]
mod tests {
    use dnsgauge_profile::DomainName;

    use super::*;

    #[test]
    fn names_of_one_registrant_share_a_domain() {
        let domain = |text: &str| domain_of(text.parse::<DomainName>().unwrap().name());
        assert_eq!(domain("a.b.example.com."), domain("example.com."));
        assert_eq!(domain("www.example.co.uk."), domain("example.co.uk."));
        assert_ne!(domain("one.co.uk."), domain("two.co.uk."));
        assert_ne!(domain("one.com."), domain("two.com."));
        assert_ne!(domain("com."), domain("."));
    }
}
