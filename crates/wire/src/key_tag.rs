//! The key tag, by which RRSIG and DS records refer to a DNSKEY (RFC 4034 Appendix B).

const RSAMD5: u8 = 1;

/// Computes the key tag from the data of a DNSKEY record.
#[inline]
pub fn key_tag(dnskey: &[u8]) -> u16 {
    // For RSA/MD5 alone, the tag is two bytes from near the end of the modulus (Appendix B.1).
    if let (Some(&RSAMD5), Some(&[high, low, _])) = (dnskey.get(3), dnskey.last_chunk()) {
        return u16::from_be_bytes([high, low]);
    }
    let (words, odd) = dnskey.as_chunks::<2>();
    let words = words.iter().map(|&word| u64::from(u16::from_be_bytes(word)));
    let sum = words.sum::<u64>() + odd.first().map_or(0, |&byte| u64::from(byte) << 8);
    (sum + (sum >> 16)) as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_rsamd5_tag_is_the_upper_16_of_the_lowest_24_bits_of_the_modulus() {
        let mut dnskey = [1, 1, 3, RSAMD5, 1, 3, 0x99, 0x12, 0x34, 0x56];
        assert_eq!(key_tag(&dnskey), 0x1234);
        dnskey[3] = 5;
        assert_eq!(key_tag(&dnskey), 0x0101 + 0x0305 + 0x0103 + 0x9912 + 0x3456);
    }
}
