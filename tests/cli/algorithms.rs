//! The catalogue, and users' additions to it.

use crate::support::*;

const MINE: &str =
    "[[algorithm]]\nname = \"mine\"\npublic_key_bytes = 1312\nsignature_bytes = 2420\n";

#[test]
fn the_catalogue_lists_published_sizes_with_their_source() {
    let list = Scratch::new().run("algorithms --format json").json();
    for (name, key, signature, status) in [
        ("rsa2048", 260, 256, "standard"),
        ("ed448", 57, 114, "standard"),
        ("mldsa44", 1312, 2420, "standard"),
        ("slhdsa128f", 32, 17_088, "standard"),
        ("falcon512", 897, 666, "candidate"),
        ("hawk512", 1024, 555, "broken"),
        ("dilithium2", 1200, 2000, "superseded"),
        ("redgemss128", 375_000, 35, "broken"),
    ] {
        let row =
            list["algorithms"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap();
        assert_eq!([&row["public_key_bytes"], &row["signature_bytes"]], [key, signature]);
        assert!(row["status"] == status && row["specification"] != "user-defined");
    }
}

#[test]
fn a_users_algorithm_is_forecast_however_its_file_was_saved() {
    let utf16 = format!("\u{feff}{MINE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for file in [
        MINE.into(),
        format!("\u{feff}{}", MINE.replace('\n', "\r\n").trim_end()).into_bytes(),
        utf16,
    ] {
        let scratch = Scratch::new();
        let report = scratch
            .write("my.toml", file)
            .run("analyze --demo --algorithms my.toml --plan MINE --plan 18 --format json")
            .json();
        assert_eq!(
            [&report["forecasts"][0]["plan"], &report["forecasts"][1]["plan"]],
            ["mine", "mldsa44"]
        );
        assert_eq!(report["forecasts"][0]["upstream"], report["forecasts"][1]["upstream"]);
    }
}

#[test]
fn a_bad_file_is_named_with_its_line() {
    let scratch = Scratch::new();
    scratch.write("my.toml", MINE.replace("2420", "2,420"));
    scratch.run("algorithms --algorithms my.toml").refused(&["my.toml: line 4", "whole numbers"]);
    scratch
        .write("big.toml", vec![b'#'; 2 << 20])
        .run("algorithms --algorithms big.toml")
        .refused(&["big.toml", "1 MiB"]);
}
