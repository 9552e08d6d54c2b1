//! Saving, reading back and merging Profiles.

use serde_json::Value;

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

fn unpacked(profile: &[u8]) -> String {
    String::from_utf8(zstd::decode_all(profile).unwrap()).unwrap()
}

#[test]
fn a_saved_profile_gives_the_same_result() {
    let scratch = Scratch::new();
    scratch.run("analyze --demo --save saved").ok();
    for flags in ["", "--only tld --udp-limit 1400 --plan csk=falcon512"] {
        let [live, saved] = ["--demo", "saved"]
            .map(|input| scratch.run(&format!("analyze {input} --format json {flags}")).ok());
        assert!(live == saved, "{flags}");
    }
    scratch.run("analyze --demo --save again").ok();
    assert!(scratch.read("saved") == scratch.read("again"));
}

#[test]
fn zones_for_only_must_be_named_when_the_capture_is_read() {
    let scratch = Scratch::new();
    let live = scratch.run("analyze --demo --only alfa. --save alfa --format json").json();
    let whole = scratch.run("analyze --demo --save whole --format json").json();
    assert!(live["forecasts"] != whole["forecasts"]);
    for (flags, expected) in [("", &live), ("--only Alfa.", &live), ("--only all", &whole)] {
        assert!(
            scratch.run(&format!("analyze alfa --format json {flags}")).json() == *expected,
            "{flags}"
        );
    }
    scratch.run("analyze alfa --only kilo.").refused(&["only alfa. selected", "again", "--only"]);
    scratch.run("analyze whole --only kilo.").refused(&["whole", "no zone", "--only"]);
    scratch.run("merge whole alfa -o both").refused(&["alfa", "the same zones", "--only"]);
}

#[test]
fn merged_parts_have_the_counts_of_the_whole() {
    let (scratch, frames) = (Scratch::new(), lab_run());
    // The longest silence after the start, so that no exchange is cut.
    let border = (5000..frames.len())
        .max_by_key(|&at| frames[at].micros.saturating_sub(frames[at - 1].micros))
        .unwrap();
    scratch.pipe("analyze - --save a", &pcap(RAW_IP, &frames[..border])).ok();
    scratch.pipe("analyze - --save b", &pcap(RAW_IP, &frames[border..])).ok();
    let together = scratch.run("analyze a b --format json").json();
    scratch.run("merge b a -o a").ok();
    let (mut merged, mut whole) =
        (scratch.run("analyze a --format json").json(), analyze(LAB_RUN, ""));
    assert!(merged == together);
    // A part may lack the response that shows all of a zone's optional records.
    let [wider, narrower] = [&mut merged, &mut whole]
        .map(|report| count(&report["forecasts"][7]["upstream"]["response_bytes_range"][1].take()));
    assert!((narrower..narrower * 101 / 100).contains(&wider));
    for key in ["/observed", "/traffic", "/forecasts/7/upstream", "/forecasts/7/client"] {
        assert!(merged.pointer(key).unwrap() == whole.pointer(key).unwrap(), "{key}");
    }
    // The second part starts with an unknown cache.
    let [merged, whole] =
        [merged, whole].map(|report| number(&report["verifications"]["estimate"]));
    assert!((merged / whole - 1.0).abs() < 0.02);
}

#[test]
fn a_profile_holds_no_client_address() {
    let reverse = Message::new(1, RESPONSE, "77.2.0.192.in-addr.arpa.", 12);
    let scratch = Scratch::new();
    scratch
        .pipe("analyze - --save saved", &raw([udp(SERVER, ([192, 0, 2, 77], 999), &reverse.0)]))
        .ok();
    let json = unpacked(&scratch.read("saved"));
    assert!(json.contains("\"2.0.192.in-addr.arpa.\""));
    for form in
        ["192.0.2.77", "77.2.0.192", "192,0,2,77", &u32::from_be_bytes([192, 0, 2, 77]).to_string()]
    {
        assert!(!json.contains(form), "{form}");
    }
}

#[test]
fn damaged_and_newer_profiles_are_refused() {
    let scratch = Scratch::new();
    let live =
        scratch.pipe("analyze - --save saved --format json", &pcap(RAW_IP, &short_run())).json();
    let (file, json) = (scratch.read("saved"), unpacked(&scratch.read("saved")));
    let pretty =
        serde_json::to_string_pretty(&serde_json::from_str::<Value>(&json).unwrap()).unwrap();
    assert!(scratch.write("pretty", pretty).run("analyze pretty --format json").json() == live);

    let mut flipped = file.clone();
    *flipped.last_mut().unwrap() ^= 1;
    for (bytes, part) in [
        (flipped, "again"),
        (file[..file.len() / 2].to_vec(), "again"),
        (json.replace("\"version\":2", "\"version\":99").into_bytes(), "upgrade dnsgauge"),
        (
            json.replacen("\"response_bytes\":", "\"response_bytes\":1", 1).into_bytes(),
            "do not add up",
        ),
        (
            json.replacen("\"packets\":", "\"packets\":9000000000000000", 1).into_bytes(),
            "impossibly large",
        ),
    ] {
        scratch.write("bad", bytes).run("analyze bad").refused(&["bad", part]);
    }
    scratch.write("capture", LAB_RUN).run("merge capture -o sum").refused(&["capture", "--save"]);
}

#[test]
fn independent_files_give_what_merge_gives() {
    let (scratch, frames) = (Scratch::new(), lab_run());
    for (at, part) in frames.chunks(frames.len() / 5 + 1).enumerate() {
        scratch.write(&format!("sites/{at}"), pcap(RAW_IP, part));
        scratch.run(&format!("analyze sites/{at} --save {at}")).ok();
    }
    scratch.run("merge 0 1 2 3 4 -o merged").ok();
    scratch.run("analyze sites --independent --save independent").ok();
    assert!(scratch.read("merged") == scratch.read("independent"));

    // More files overlap than one capture may have, and one holds no DNS.
    for site in 0..70 {
        scratch.write(&format!("many/{site}"), pcap(RAW_IP, &frames[..100]));
    }
    scratch.run("analyze many").refused(&["--independent"]);
    scratch.write("many/silent", raw([tcp(CLIENT, (SERVER.0, 443), 1, true, &[])]));
    let report = scratch.run("analyze many --independent --format json").json();
    let one = analyze(&pcap(RAW_IP, &frames[..100]), "");
    assert_eq!(report["observed"]["responses"], 70 * count(&one["observed"]["responses"]));
    assert!(warns(&report, "silent: skipped"));
    scratch.write("junk", "junk").run("analyze junk --independent").refused(&["junk", "not pcap"]);
    assert!(warns(
        &scratch.run("analyze junk many/1 --independent --format json").json(),
        "junk: skipped"
    ));
}

#[test]
fn a_profile_is_the_same_on_any_number_of_cores() {
    let capture = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/data/runs/resolvers/unbound-p256/capture.pcap.zst");
    let [one, others @ ..] = [1, 2, 3, 16].map(|cores| {
        let settings = dnsgauge_traffic::ReadSettings { cores: Some(cores), ..Default::default() };
        let input = [dnsgauge_capture::Input::Path(capture.clone())];
        let (profile, mut json) = (dnsgauge_traffic::read(&input, &settings, &mut |_| {}), vec![]);
        profile.unwrap().write_json(&mut json).unwrap();
        json
    });
    assert!(one.len() > 100_000 && others.iter().all(|other| *other == one));
}
