//! Every back end against its row of the catalogue, and against signatures that others made.
#![allow(clippy::unwrap_used)]

use data_encoding::BASE64;
use dnsgauge_algorithms::{Algorithm, Catalogue};
use dnsgauge_signing::{KeyError, Scheme};

fn row(name: &str) -> Algorithm {
    Catalogue::builtin().find(name).unwrap()
}

fn base64(text: &str) -> Vec<u8> {
    BASE64.decode(text.replace(char::is_whitespace, "").as_bytes()).unwrap()
}

#[test]
fn slow_every_back_end_has_the_sizes_of_its_row_and_refuses_what_it_did_not_sign() {
    let (catalogue, mut tested) = (Catalogue::builtin(), 0);
    for algorithm in catalogue.rows().iter().chain([&row("rsasha1-1024"), &row("rsa1280")]) {
        let Ok(scheme) = Scheme::of(algorithm) else { continue };
        let (key, name) = (scheme.generate().unwrap(), &algorithm.name);
        let public = key.public_key();
        let signature = scheme.import(&key.fields().unwrap(), &public).unwrap().sign(b"a").unwrap();
        let sizes = [algorithm.dnskey_field_bytes(), algorithm.rrsig_field_bytes()];
        assert_eq!([public.len() as u32, signature.len() as u32], sizes, "{name}");
        assert!([&public, &signature].iter().all(|it| it.starts_with(&algorithm.prefix_wire())));

        let stated = algorithm.private_key_fields().unwrap().into_iter();
        // The numbers of an RSA key lose their leading zeros.
        let slack = if algorithm.modulus_bits.is_some() { 2 } else { 0 };
        assert!(
            stated
                .zip(key.fields().unwrap())
                .all(|(a, b)| a.0 == b.0 && a.1.abs_diff(b.1.len()) <= slack),
            "{name}"
        );

        let decoded = scheme.decode(&public).unwrap();
        assert!(decoded.verify(b"a", &signature) && !decoded.verify(b"b", &signature), "{name}");
        let mut flipped = signature.clone();
        flipped[signature.len() / 2] ^= 1;
        let prefix = algorithm.prefix_wire();
        let filled = |byte, length| [prefix.clone(), vec![byte; length - prefix.len()]].concat();
        for wrong in [flipped, prefix.clone(), filled(0, signature.len()), filled(255, 999)] {
            assert!(!decoded.verify(b"a", &wrong), "{name}");
        }
        for wrong in [vec![], prefix.clone(), filled(0, public.len()), filled(255, public.len())] {
            assert!(!scheme.decode(&wrong).is_ok_and(|key| key.verify(b"a", &signature)), "{name}");
        }
        let cut =
            key.fields().unwrap().into_iter().map(|(name, value)| (name, value[2..].to_vec()));
        assert!(scheme.import(&cut.collect(), &public).is_err(), "{name}");
        tested += 1;
    }
    assert!(tested >= 25, "only {tested} rows have a back end");
}

#[test]
fn another_parameter_version_has_no_back_end() {
    for name in ["mayo1", "mayo2", "mayo2-r2", "uov1p", "dilithium2", "rsamd5"] {
        assert_eq!(Scheme::of(&row(name)).err(), Some(KeyError::NoBackend(name.into())));
    }
}

/// The data that an RRSIG covers (RFC 4034 §3.1.8.1), for one record with a TTL of 3600.
fn signed_data(number: u8, times: [u32; 2], tag: u16, address: Option<u8>) -> Vec<u8> {
    let (zone, owner, rtype, labels, data): (&[u8], &[u8], u8, u8, &[u8]) = match address {
        Some(last) => (b"\x07example\x03net\0", b"\x03www", 1, 3, &[192, 0, 2, last]),
        None => (b"\x07example\x03com\0", b"", 15, 2, b"\0\x0a\x04mail\x07example\x03com\0"),
    };
    let (ttl, [expiration, inception]) = (3600u32.to_be_bytes(), times.map(u32::to_be_bytes));
    let rrsig =
        [&[0, rtype, number, labels], &ttl[..], &expiration, &inception, &tag.to_be_bytes()];
    [&rrsig.concat(), zone, owner, zone, &[0, rtype, 0, 1], &ttl, &[0, data.len() as u8], data]
        .concat()
}

#[test]
fn the_examples_of_rfc_5702_and_rfc_6605_verify() {
    for (name, data, key, signature) in [
        (
            "rsasha256",
            signed_data(8, [1_893_456_000, 946_684_800], 9033, Some(91)),
            "AwEAAcFcGsaxxdgiuuGmCkVImy4h99CqT7jwY3pexPGcnUFtR2Fh36BponcwtkZ4cAgtvd4Qs8PkxUdp6p/DlUmObdk=",
            "kRCOH6u7l0QGy9qpC9l1sLncJcOKFLJ7GhiUOibu4teYp5VE9RncriShZNz85mwlMgNEacFYK/lPtPiVYP4bwg==",
        ),
        (
            "rsasha512",
            signed_data(10, [1_893_456_000, 946_684_800], 3740, Some(91)),
            "AwEAAdHoNTOW+et86KuJOWRDp1pndvwb6Y83nSVXXyLA3DLroROUkN6X0O6pnWnjJQujX/AyhqFDxj13tOnD9u/1
             kTg7cV6rklMrZDtJCQ5PCl/D7QNPsgVsMu1J2Q8gpMpztNFLpPBz1bWXjDtaR7ZQBlZ3PFY12ZTSncorffcGmhOL",
            "tsb4wnjRUDnB1BUi+t6TMTXThjVnG+eCkWqjvvjhzQL1d0YRoOe0CbxrVDYd0xDtsuJRaeUw1ep94PzEWzr0iGYg
             ZBWm/zpq+9fOuagYJRfDqfReKBzMweOLDiNa8iP5g9vMhpuv6OPlvpXwm9Sa9ZXIbNl1MBGk0fthPgxdDLw=",
        ),
        (
            "ecdsap256",
            signed_data(13, [1_284_026_679, 1_281_607_479], 55_648, Some(1)),
            "GojIhhXUN/u4v54ZQqGSnyhWJwaubCvTmeexv7bR6edbkrSqQpF64cYbcB7wNcP+e+MAnLr+Wi9xMWyQLc8NAA==",
            "qx6wLYqmh+l9oCKTN6qIc+bw6ya+KJ8oMz0YP107epXAyGmt+3SNruPFKG7tZoLBLlUzGGus7ZwmwWep666VCw==",
        ),
        (
            "ecdsap384",
            signed_data(14, [1_284_027_625, 1_281_608_425], 10_771, Some(1)),
            "xKYaNhWdGOfJ+nPrL8/arkwf2EY3MDJ+SErKivBVSum1w/egsXvSADtNJhyem5RCOpgQ6K8X1DRSEkrbYQ+OB+v8
             /uX45NBwY8rp65F6Glur8I/mlVNgF6W/qTI37m40",
            "/L5hDKIvGDyI1fcARX3z65qrmPsVz73QD1Mr5CEqOiLP95hxQouuroGCeZOvzFaxsT8Glr74hbavRKayJNuydCuz
             WTSSPdz7wnqXL5bdcJzusdnI0RSMROxxwGipWcJm",
        ),
    ] {
        let key = Scheme::of(&row(name)).unwrap().decode(&base64(key)).unwrap();
        assert!(key.verify(&data, &base64(signature)), "{name}");
    }
}

/// With erratum 4935.
#[test]
fn the_examples_of_rfc_8080_are_signed_to_the_byte() {
    for (number, tag, private, public, signature) in [
        (
            15,
            35_217,
            "DSSF3o0s0f+ElWzj9E/Osxw8hLpk55chkmx0LYN5WiY=",
            "zPnZ/QwEe7S8C5SPz2OfS5RR40ATk2/rYnE9xHIEijs=",
            "zXQ0bkYgQTEFyfLyi9QoiY6D8ZdYo4wyUhVioYZXFdT410QPRITQSqJSnzQoSm5poJ7gD7AQR0O7KuI5k2pcBg==",
        ),
        (
            16,
            9713,
            "xZ+5Cgm463xugtkY5B0Jx6erFTXp13rYegst0qRtNsOYnaVpMx0Z/c5EiA9x8wWbDDct/U3FhYWA",
            "3kgROaDjrh0H2iuixWBrc8g2EpBBLCdGzHmn+G2MpTPhpj/OiBVHHSfPodx1FYYUcJKm1MDpJtIA",
            "3cPAHkmlnxcDHMyg7vFC34l0blBhuG1qpwLmjInI8w1CMB29FkEAIJUA0amxWndkmnBZ6SKiwZSAxGILn/NBtOXf
             t0+Gj7FSvOKxE/07+4RQvE581N3Aj/JtIyaiYVdnYtyMWbSNyGEY2213WKsJlwEA",
        ),
    ] {
        let scheme = Scheme::of(&row(&number.to_string())).unwrap();
        let key = scheme.import(&vec![("PrivateKey".into(), base64(private))], &base64(public));
        let data = signed_data(number, [1_440_021_600, 1_438_207_200], tag, None);
        assert_eq!(key.unwrap().sign(&data).unwrap(), base64(signature));
    }
}

/// Each file is a public key and its signature over "dnsgauge". Falcon's were made by PQClean, and
/// the others by OpenSSL 4.0.1.
#[test]
fn signatures_of_other_implementations_verify() {
    for name in
        ["mldsa44", "mldsa65", "mldsa87", "slhdsa128s", "slhdsa128f", "falcon512", "falcon1024"]
    {
        let (file, row) = (std::fs::read(format!("tests/vectors/{name}.bin")).unwrap(), row(name));
        let (key, signature) = file.split_at(row.public_key_bytes as usize);
        let [key, signature] = [key, signature].map(|bare| [&row.prefix_wire(), bare].concat());
        let key = Scheme::of(&row).unwrap().decode(&key).unwrap();
        assert!(key.verify(b"dnsgauge", &signature), "{name}");
    }
}
