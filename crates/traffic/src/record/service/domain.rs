//! The registered domain that a name belongs to, as far as the name itself shows it.

use dnsgauge_wire::Name;

use crate::dns::{Batch, BatchName};

/// Returns the key of a name's domain.
#[inline]
pub fn domain_of(batch: &Batch, name: BatchName) -> u64 {
    batch.key_of_ancestor(name, domain(batch.name(name)).wire().len())
}

/// It has two labels, or three below the likes of `co.uk` and in the reverse tree. A wrong guess only
/// groups names differently, which leaves a sample unbiased.
#[inline]
fn domain(name: Name<'_>) -> Name<'_> {
    let mut last = [name; 4];
    for ancestor in name.ancestors() {
        last = [last[1], last[2], last[3], ancestor];
    }
    let [three, two, tld, _root] = last;
    let is_registry = match (two.wire(), tld.wire()) {
        ([..=3, ..], [2, ..]) => true,
        (_, tld) => tld == b"\x04arpa\0",
    };
    if is_registry { three } else { two }
}

#[cfg(test)]
mod tests {
    use dnsgauge_profile::DomainName;

    use super::*;

    #[test]
    fn names_of_one_registrant_share_a_domain() {
        let domain = |text: &str| domain(text.parse::<DomainName>().unwrap().name()).to_string();
        assert_eq!(domain("a.b.example.com."), domain("example.com."));
        assert_eq!(domain("www.example.co.uk."), domain("example.co.uk."));
        assert_ne!(domain("one.co.uk."), domain("two.co.uk."));
        assert_ne!(domain("one.com."), domain("two.com."));
        assert_ne!(domain("com."), domain("."));
    }
}
