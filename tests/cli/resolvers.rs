//! Each resolver by itself: its software, its addresses, forwarders and fleets.

use dnsgauge_forecast::Analysis;
use dnsgauge_profile::{Profile, Resolver, Timestamp};
use dnsgauge_traffic::Stream;
use serde_json::Value;

use crate::support::capture::*;
use crate::support::*;

/// The addresses in the recorded runs.
const RESOLVER: [u8; 4] = [127, 0, 0, 53];
const STUB: [u8; 4] = [127, 0, 9, 1];

/// The verifications of the lab run, as counted in Unbound.
const COUNTED: f64 = 1451.0;

fn ends(frame: &Frame) -> [[u8; 4]; 2] {
    [12, 16].map(|at| frame.data[at..at + 4].try_into().unwrap())
}

/// Puts another address in the place of one, wherever `new` gives one for the other end.
fn moved(frames: &[Frame], old: [u8; 4], new: impl Fn([u8; 4]) -> Option<[u8; 4]>) -> Vec<Frame> {
    let mut frames = frames.to_vec();
    for frame in &mut frames {
        let [source, destination] = ends(frame);
        for (at, this, other) in [(12, source, destination), (16, destination, source)] {
            if let Some(new) = new(other).filter(|_| this == old) {
                frame.data[at..at + 4].copy_from_slice(&new);
            }
        }
    }
    frames
}

fn starting_at(mut frames: Vec<Frame>, micros: u64) -> Vec<Frame> {
    let first = frames[0].micros;
    frames.iter_mut().for_each(|frame| frame.micros = frame.micros + micros - first);
    frames
}

fn together(parts: impl IntoIterator<Item = Vec<Frame>>) -> Vec<Frame> {
    let mut frames = Vec::from_iter(parts.into_iter().flatten());
    frames.sort_by_key(|frame| frame.micros);
    frames
}

fn upstream_only(frames: &[Frame]) -> Vec<Frame> {
    frames.iter().filter(|frame| !ends(frame).contains(&STUB)).cloned().collect()
}

fn report_of(frames: &[Frame]) -> Value {
    analyze(&pcap(RAW_IP, frames), "--plan mldsa44")
}

fn software(report: &Value) -> Vec<&str> {
    let rows = report["resolvers"].as_array().unwrap().iter();
    rows.map(|row| row["software"].as_str().unwrap_or("unknown")).collect()
}

fn estimate(report: &Value) -> f64 {
    number(&report["verifications"]["estimate"])
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found / expected - 1.0).abs() <= tolerance, "{found} is not {expected}");
}

#[test]
fn every_recorded_resolver_is_recognised_and_inferred_without_a_flag() {
    let runs =
        Recording::all_resolvers().filter(|run| run.meta()["algorithm"] == "ECDSAP256SHA256");
    let runs = Vec::from_iter(runs);
    assert!(runs.len() >= 15);
    for run in runs {
        let (name, meta, frames) = (run.name(), run.meta(), run.frames());
        let [cold, warm] = [0, 100].map(|skipped| report_of(&frames[skipped..]));
        let vantage = if meta["forward"] == true { "forwarder" } else { "resolver" };
        for report in [&cold, &warm] {
            assert_eq!(software(report), [meta["resolver"].as_str().unwrap()], "{name}");
            assert_eq!(report["resolvers"][0]["software_basis"], "recognised");
            assert_eq!(report["traffic"]["vantage"], vantage);
            assert!(report["traffic"]["coverage"]["gap"].is_null());
        }
        let error = estimate(&cold) / number(&meta["verifications"]) - 1.0;
        assert!(error.abs() <= 0.07, "{name} {error}");
        assert_near(estimate(&warm), estimate(&cold), 0.07);
    }
}

#[test]
fn a_capture_that_misses_the_keys_of_the_tlds_loses_little() {
    let frames = frames_of(include_bytes!("../data/cases/unbound-3000-zones-cold.pcap.xz"));
    let [cold, warm] = [0, 100].map(|skipped| estimate(&report_of(&frames[skipped..])));
    assert_eq!(cold, 2373.0);
    assert_near(warm, cold, 0.03);
}

#[test]
fn the_report_says_what_was_recognised_and_why() {
    let text = Scratch::new().run("analyze --demo --plan current").ok().replace('\n', " ");
    assert!(text.contains("recognised as Unbound: it sets CD, sends no cookies"), "{text}");

    let named = analyze(LAB_RUN, "--plan current --resolver BIND:9.20");
    let row = &named["resolvers"][0];
    assert_eq!([&row["software"], &row["version"]], ["bind", "9.20"]);
    assert_eq!([&row["software_basis"], &row["candidates"][0]], ["stated", "unbound"]);
    assert!(warns(&named, "asks as Unbound does"));
    assert!(warns(
        &analyze(LAB_RUN, "--plan current --resolver unbound:1.24"),
        "measured with 1.17"
    ));
    Scratch::new().run("analyze --demo --resolver bind:new").refused(&["\"new\"", "bind:9.18"]);
}

#[test]
fn software_that_the_capture_does_not_show_gives_a_range_over_all_that_fit() {
    // Responses show neither CD nor cookies, and both of these minimise names with type A.
    let responses = lab_run().into_iter().filter(|frame| frame.data[20..22] == [0, 53]);
    let report = report_of(&Vec::from_iter(responses));
    assert_eq!(software(&report), ["unknown"]);
    assert_eq!(report["resolvers"][0]["candidates"], serde_json::json!(["unbound", "pdns"]));
    let (found, by) = (&report["verifications"], &report["verifications"]["by_resolver"]);
    assert_eq!(
        [&found["estimate"], &found["low"]],
        [&by["pdns"]["estimate"], &by["unbound"]["low"]]
    );
    assert!(warns(&report, "name the software (see --resolver)"));
}

#[test]
fn two_resolvers_do_twice_the_work_of_one() {
    let (frames, start) = (lab_run(), lab_run()[0].micros);
    for lag in [0, 370_000] {
        let other = moved(&frames, RESOLVER, |_| Some([127, 0, 0, 181]));
        let both = together([frames.clone(), starting_at(other, start + lag)]);
        for (one, two) in [(&frames, &both), (&upstream_only(&frames), &upstream_only(&both))] {
            let [one, two] = [one, two].map(|frames| report_of(frames));
            assert_eq!(software(&two), ["unbound", "unbound"], "{lag}");
            assert_eq!(two["resolvers"][1]["exchanges"], one["resolvers"][0]["exchanges"]);
            assert_near(estimate(&two), 2.0 * estimate(&one), 0.01);
            let cpu = |report: &Value| number(&report["forecasts"][0]["cpu"]["mean_share"]);
            assert_near(cpu(&two), 2.0 * cpu(&one), 0.02);
        }
    }
}

#[test]
fn four_programs_in_one_capture_each_keep_their_own_rules() {
    let names = ["unbound", "bind", "pdns", "knot"];
    let runs = names.map(|name| Recording::resolver(&format!("{name}-p256")));
    let frames = (1..)
        .zip(&runs)
        .map(|(number, run)| moved(&run.frames(), RESOLVER, |_| Some([127, 0, 7, number])));
    let report = report_of(&together(frames));
    assert_eq!(software(&report), names);
    let counted = runs.map(|run| number(&run.meta()["verifications"]));
    for (place, counted) in counted.into_iter().enumerate() {
        assert_near(number(&report["resolvers"][place]["verifications"]), counted, 0.03);
    }
    assert_near(estimate(&report), counted.iter().sum(), 0.02);
    let mean = number(&report["verifications"]["mean_per_second"]);
    assert_near(mean * number(&report["traffic"]["seconds"]), estimate(&report), 0.001);
}

#[test]
fn the_addresses_of_one_resolver_stay_one_resolver() {
    let frames = lab_run();
    let asking = |new: fn([u8; 4]) -> u8| {
        moved(&frames, RESOLVER, |other| (other != STUB).then(|| [127, 0, 0, new(other)]))
    };
    let dual_stack = frames.iter().map(|frame| {
        let data = &frame.data;
        match ends(frame).iter().any(|end| ![RESOLVER, STUB].contains(end) && end[3] % 2 == 0) {
            true => Frame::new(frame.micros, as_ipv6(data, data[9], &[], &data[20..])),
            false => frame.clone(),
        }
    });
    let dual_stack = Vec::from_iter(dual_stack);
    assert!(dual_stack.iter().filter(|frame| frame.data[0] == 0x60).count() > 1000);
    let several = asking(|server| 100 + (server[2] + server[3]) % 3);
    for (case, frames) in [
        ("asks from another address", asking(|_| 100)),
        ("asks from two, one of which listens", asking(|server| 53 + server[3] % 2)),
        ("asks from three", several.clone()),
        ("asks from three, without its clients", upstream_only(&several)),
        ("asks over IPv4 and IPv6", dual_stack),
    ] {
        let report = report_of(&frames);
        assert_eq!(software(&report), ["unbound"], "{case}");
        assert_near(estimate(&report), COUNTED, if case.contains("without") { 0.1 } else { 0.02 });
    }
}

#[test]
fn more_resolvers_than_the_limit_are_all_counted_and_say_so() {
    let start = &lab_run()[..100];
    let resolvers = |count: u16| {
        let each = |number: u16| {
            let [high, low] = number.to_be_bytes();
            moved(start, RESOLVER, |_| Some([10, 0, high, low]))
        };
        report_of(&Vec::from_iter((0..count).flat_map(|number| {
            starting_at(each(number), start[0].micros + 3_000_000 * u64::from(number))
        })))
    };
    let (one, many) = (resolvers(1), resolvers(260));
    let rows = many["resolvers"].as_array().unwrap();
    let exchanges: u64 = rows.iter().map(|row| count(&row["exchanges"])).sum();
    assert_eq!((rows.len(), exchanges), (251, 260 * count(&one["resolvers"][0]["exchanges"])));
    assert!(warns(&many, "too many resolver") && !warns(&one, "too many resolver"));
}

#[test]
fn a_forwarder_has_two_legs_whichever_address_it_asks_from() {
    let run = Recording::resolver("unbound-forwarder-p256");
    let (frames, meta) = (run.frames(), run.meta());
    let (forwarder, upstream) = ([198, 19, 0, 53], [198, 18, 0, 53]);
    let apart = moved(&frames, forwarder, |other| (other == upstream).then_some([198, 19, 0, 54]));
    let named = analyze(&pcap(RAW_IP, &frames), "--plan mldsa44 --resolver-address 198.19.0.53");
    for frames in [frames, apart] {
        let report = report_of(&frames);
        assert_eq!(report["traffic"]["vantage"], "forwarder");
        assert_eq!(report["today"]["upstream"]["exchanges"], meta["upstream"]["udp_responses"]);
        assert_eq!(report["today"]["client"]["exchanges"], meta["queries"]);
        assert!(report["forecasts"] == named["forecasts"]);
    }
}

#[test]
fn a_forwarder_that_passes_queries_on_as_they_are_verifies_nothing() {
    let is_stub = |frame: &&Frame| ends(frame).contains(&STUB);
    let outer = Vec::from_iter(lab_run().iter().filter(is_stub).cloned());
    let inner = moved(&moved(&outer, RESOLVER, |_| Some([127, 0, 8, 8])), STUB, |_| Some(RESOLVER));
    let report = report_of(&together([outer, inner]));
    assert_eq!(report["traffic"]["vantage"], "forwarder");
    assert_eq!(report["today"]["upstream"]["exchanges"], 12_000);
    assert_eq!((software(&report), estimate(&report)), (vec!["unknown"], 0.0));
}

#[test]
fn a_fleets_rates_are_the_sums_of_its_members() {
    let (scratch, frames) = (Scratch::new(), lab_run());
    let rates = |inputs: &str| {
        let report = scratch.run(&format!("analyze {inputs} --plan mldsa44 --format json")).json();
        [
            "/forecasts/0/upstream/tcp_fallbacks_per_second/mean",
            "/forecasts/0/upstream/tcp_fallbacks_per_second/peak",
            "/forecasts/0/client/response_bytes_per_second/mean",
            "/forecasts/0/cpu/mean_share",
            "/forecasts/0/cpu/peak_share",
            "/verifications/mean_per_second",
        ]
        .map(|key| number(report.pointer(key).unwrap()))
    };
    let assert_sum = |inputs: &str, parts: &[[f64; 6]]| {
        for (place, found) in rates(inputs).into_iter().enumerate() {
            assert_near(found, parts.iter().map(|part| part[place]).sum(), 0.02);
        }
    };
    let later = |frames: &[Frame], seconds: u64| {
        pcap(RAW_IP, &starting_at(frames.to_vec(), frames[0].micros + seconds * 1_000_000))
    };
    // The second has another address, and was captured for half as long.
    let second = moved(&frames[..frames.len() / 2], RESOLVER, |_| Some([127, 0, 0, 54]));
    scratch.write("a", later(&frames, 0)).write("b", later(&second, 600));
    scratch.write("c", later(&frames, 86_400));
    for name in ["a", "b", "c"] {
        scratch.run(&format!("analyze {name} --plan current --save {name}.profile")).ok();
    }
    let [a, b] = ["a.profile", "b.profile"].map(rates);
    assert_sum("a b c --independent", &[a, b, a]);
    for (flags, parts) in [("", &[a, b][..]), ("--independent", &[a, b, a])] {
        scratch.run(&format!("merge a.profile b.profile c.profile -o sum {flags}")).ok();
        assert_sum("sum", parts);
        let report = scratch.run("analyze sum --plan current --format json").json();
        assert_eq!(report["traffic"]["servers"], parts.len());
        assert_eq!(software(&report).len(), parts.len());
    }
}

#[test]
fn rotated_files_that_are_read_apart_stay_one_resolver() {
    let (scratch, frames) = (Scratch::new(), lab_run());
    // The names are not in the order of time.
    for (at, part) in frames.chunks(frames.len() / 12 + 1).enumerate() {
        scratch.write(&format!("rotated/dns.pcap{at}"), pcap(RAW_IP, part));
    }
    let parts = scratch.run("analyze rotated --independent --plan mldsa44 --format json").json();
    assert_eq!((software(&parts), &parts["traffic"]["servers"]), (vec!["unbound"], &1.into()));
    let rate =
        |it: &Value| number(&it["forecasts"][0]["upstream"]["tcp_fallbacks_per_second"]["mean"]);
    assert_near(rate(&parts), rate(&report_of(&frames)), 0.001);
}

#[test]
fn an_anycast_fleet_keeps_its_sites_with_rotated_files_and_in_stages() {
    let (scratch, frames) = (Scratch::new(), &lab_run()[..6000]);
    for site in 0..4 {
        let frames = starting_at(frames.to_vec(), frames[0].micros + site * 600_000_000);
        for (at, part) in frames.chunks(if site == 0 { 3000 } else { 6000 }).enumerate() {
            scratch.write(&format!("{}/{site}-{at}", site / 2), pcap(RAW_IP, part));
        }
    }
    scratch.run("analyze 0 --independent --plan current --save east").ok();
    scratch.run("analyze 1 --independent --plan current --save west").ok();
    scratch.run("merge east west --independent -o both").ok();
    let rate = |it: &Value| number(&it["today"]["upstream"]["response_bytes_per_second"]["mean"]);
    let one = rate(&report_of(frames));
    for (inputs, sites) in [("0 1", 4), ("east west", 4), ("both", 4), ("east 1/2-0", 3)] {
        let command = format!("analyze {inputs} --independent --plan current --format json");
        let report = scratch.run(&command).json();
        assert_eq!(report["traffic"]["servers"], sites, "{inputs}");
        assert_eq!(software(&report), vec!["unbound"; sites], "{inputs}");
        assert_near(rate(&report), one * sites as f64, 0.01);
    }
}

#[test]
fn the_range_of_a_collapsed_resolver_holds_what_it_verified() {
    let run = Recording::resolver("unbound-collapse-rsa4096");
    let report = analyze_file(&run.capture(), "--plan current");
    let [low, high] = ["low", "high"].map(|end| count(&report["verifications"][end]));
    assert!((low..high).contains(&count(&run.meta()["verifications"])), "{low} {high}");
    assert!(warns(&report, "far fewer") && !warns(&report, "too low"));
}

#[test]
fn a_profile_of_version_1_keeps_its_verifications_alone_and_merged() {
    let scratch = Scratch::new();
    scratch.write("old", include_bytes!("../data/formats/1/profile"));
    let run = |inputs: &str| {
        scratch.run(&format!("analyze {inputs} --plan current --format json")).json()
    };
    let old = run("old");
    assert_eq!(software(&old), ["unknown"]);
    assert!(old["traffic"]["servers"].is_null() && old["resolvers"][0]["is_forwarder"].is_null());
    assert!(warns(&old, "read its capture again"));
    let by_software = old["verifications"]["by_resolver"].as_object().unwrap().values();
    assert_eq!(estimate(&old), by_software.map(|it| number(&it["estimate"])).fold(0.0, f64::max));

    scratch.write("new", LAB_RUN);
    let both = run("old new");
    assert_eq!(software(&both), ["unbound", "unknown"]);
    assert_eq!(estimate(&both), estimate(&old) + estimate(&run("new")));
}

#[test]
fn intervals_of_live_traffic_keep_two_resolvers_apart_and_average_over_time() {
    let other = moved(&lab_run(), RESOLVER, |_| Some([127, 0, 0, 181]));
    let frames = together([lab_run(), starting_at(other, lab_run()[0].micros + 370_000)]);
    let mut stream = Stream::new(&Default::default());
    let mut sum = Profile::default();
    for interval in frames.chunk_by(|a, b| a.micros / 5_000_000 == b.micros / 5_000_000) {
        interval
            .iter()
            .for_each(|frame| stream.packet(Timestamp::new(0, frame.micros), &frame.data));
        let end = Timestamp::new(0, interval[interval.len() - 1].micros);
        sum.merge(&stream.cut(Some(end))).unwrap();
    }
    sum.merge(&stream.cut(None)).unwrap();
    let analysis = Analysis::new(&sum, &[], &Default::default(), &Default::default());
    assert_eq!((analysis.resolvers.len(), analysis.traffic.servers), (2, Some(1)));
    for resolver in &analysis.resolvers {
        assert_eq!((resolver.software, resolver.exchanges), (Some(Resolver::Unbound), 3993));
        assert_near(resolver.verifications.unwrap() as f64, COUNTED, 0.02);
    }
}

const FORWARDER: [u8; 4] = [198, 19, 0, 53];

/// What the recorded forwarder exchanged with the resolver that it asks.
fn forwarded() -> Vec<Frame> {
    let mut frames = Recording::resolver("unbound-forwarder-p256").frames();
    frames.retain(|frame| ends(frame).contains(&[198, 18, 0, 53]));
    frames
}

#[test]
fn a_validating_forwarder_is_recognised_without_its_clients() {
    let frames = forwarded();
    for frames in [&frames[..], &frames[frames.len() / 2..]] {
        let named = analyze(&pcap(RAW_IP, frames), "--plan mldsa44 --resolver-address 198.19.0.53");
        let report = report_of(frames);
        assert_eq!(report["traffic"]["vantage"], "forwarder");
        assert!(report["forecasts"] == named["forecasts"]);
    }
    let counted = number(&Recording::resolver("unbound-forwarder-p256").meta()["verifications"]);
    assert_near(estimate(&report_of(&frames)), counted, 0.08);
}

#[test]
fn stubs_tools_and_a_resolvers_validating_clients_are_no_forwarder() {
    let stub = Vec::from_iter(lab_run().into_iter().filter(|frame| ends(frame).contains(&STUB)));
    let mut dig = forwarded();
    for query in dig.iter_mut().filter(|it| it.data[9] == 17 && ends(it)[0] == FORWARDER) {
        // AD, and neither CD nor any other flag of that byte.
        query.data[31] = 0x20;
    }
    let others = starting_at(moved(&stub, RESOLVER, |_| Some([198, 18, 0, 53])), dig[0].micros);
    let among_others = together([forwarded(), others]);
    for (name, frames) in [("stub", stub), ("dig", dig), ("among others", among_others)] {
        assert_eq!(report_of(&frames)["traffic"]["vantage"], "clients", "{name}");
    }
}

#[test]
fn a_load_generator_that_asks_for_keys_is_no_forwarder() {
    use crate::support::message::{Message, RA, RD, RESPONSE};
    let mut random = fastrand::Rng::with_seed(1);
    let exchange = |id| {
        let (name, rtype) = (format!("zone{}.", random.u8(..20)), [1, 43, 48][random.usize(..3)]);
        let message = |flags| Message::new(id, flags, &name, rtype).edns(1232).0;
        [udp(CLIENT, SERVER, &message(RD)), udp(SERVER, CLIENT, &message(RESPONSE | RD | RA))]
    };
    assert_eq!(report_of(&timed((0..2000).flat_map(exchange)))["traffic"]["vantage"], "clients");
}

#[test]
fn resolvers_share_their_cores_only_if_those_are_stated() {
    let scratch = Scratch::new();
    let second = moved(&lab_run(), RESOLVER, |_| Some([127, 0, 0, 54]));
    scratch.write("a", LAB_RUN).write("b", pcap(RAW_IP, &second));
    let plan = |inputs: &str| {
        let command = format!("analyze {inputs} --independent --plan sqisign1 --format json");
        scratch.run(&command).json()["forecasts"][0].clone()
    };
    let [one, two, sharing] = ["a", "a b", "a b --cores 1"].map(plan);
    assert_eq!([&one, &two, &sharing].map(|it| &it["verdict"]), ["caution", "caution", "critical"]);
    assert_near(number(&two["breaks_at_growth"]), number(&one["breaks_at_growth"]), 0.02);
}

#[test]
fn inference_for_the_named_software_alone_gives_its_figures_and_serves_no_other() {
    let frames = lab_run();
    let (scratch, all) = (Scratch::new(), Resolver::ALL);
    for (skipped, named) in [0, 2000].into_iter().flat_map(|it| all.map(|named| (it, named))) {
        let capture = scratch.write("capture", pcap(RAW_IP, &frames[skipped..])).path("capture");
        let unnamed = dnsgauge::Analyzer::new().plan("mldsa44").unwrap();
        let analyzer = unnamed.clone().resolver(named.name()).unwrap();
        let whole = analyzer.read([&capture]).unwrap();
        let mut alone = analyzer.clone().named_resolver_only().read([&capture]).unwrap();

        let work = alone.details().verifications.total();
        assert!(all.iter().all(|&it| (work[it].estimate.0 > 0) == (it == named)), "{named:?}");
        let [mut expected, found] =
            [&whole, &alone].map(|it| analyzer.analyze(it).unwrap().details().clone());
        expected.verifications.as_mut().unwrap().by_resolver.retain(|&it, _| it == named);
        let json = |it| serde_json::to_value::<&Analysis>(it).unwrap();
        assert_eq!(json(&found), json(&expected), "{named:?} after {skipped}");

        // The sum with a whole Profile still lacks a part of the others' work.
        alone.merge(&whole).unwrap();
        let other = unnamed.clone().resolver(all[(named as usize + 1) % 4].name()).unwrap();
        let refusals = [unnamed.analyze(&alone).err(), other.analyze(&alone).err()];
        for error in refusals.into_iter().chain([alone.save(scratch.path("profile")).err()]) {
            assert!(matches!(error, Some(dnsgauge::Error::SoftwareLeftOut)), "{error:?}");
        }
    }
}

#[test]
fn naming_the_software_leaves_the_others_in_a_saved_profile_and_in_a_full_report() {
    let (scratch, command) = (Scratch::new(), "analyze --demo --plan mldsa44 --resolver knot");
    let first_table = scratch.run(command).ok();
    assert_eq!(
        scratch.run(&format!("{command} --format csv --save saved")).ok(),
        scratch.run(&format!("{command} --format csv")).ok()
    );
    let saved = scratch.run("analyze saved --plan current --format json").json();
    let demo = scratch.run("analyze --demo --plan current --format json").json();
    assert_eq!(saved["verifications"], demo["verifications"]);
    let full = scratch.run(&format!("{command} --format json")).json();
    assert_eq!(full["verifications"]["by_resolver"], saved["verifications"]["by_resolver"]);
    assert_eq!(full["verifications"]["by_resolver"].as_object().unwrap().len(), 4);
    scratch.run(&format!("{command} --html report")).ok();
    let html = String::from_utf8(scratch.read("report")).unwrap();
    let details = scratch.run(&format!("{command} --details")).ok();
    let has_all = [first_table, details, html].map(|it| it.contains("PowerDNS Recursor"));
    assert_eq!(has_all, [false, true, true]);
}
