use super::*;

const SIZES: &str = "udp-request-sizes:\n  32-47: 90\n  288-: 10\n\
                     udp-response-sizes:\n  96-111: 30\n  1024-1039: 60\n\
                     tcp-request-sizes:\n  32-47: 10\n\
                     tcp-response-sizes:\n  1024-1039: 8\n  4096-: 2\n";

/// 15 September 2026.
const START: u64 = 1_789_430_400;

fn report(service: char, day: u8, metric: &str, body: &str) -> String {
    format!(
        "---\nversion: rssac002v5\nservice: {service}.example.net\n\
         start-period: '2026-09-{day}T00:00:00Z'\nmetric: {metric}\n{body}"
    )
}

fn sizes(service: char, day: u8) -> String {
    report(service, day, "traffic-sizes", SIZES)
}

fn sum(files: &[&str]) -> Result<Statistics, String> {
    let mut reports = Reports::default();
    for (number, text) in files.iter().enumerate() {
        reports.add(&format!("file {number}"), text).map_err(|error| error.to_string())?;
    }
    reports.sum().map_err(|error| error.to_string())
}

#[test]
fn a_day_of_sizes_is_enough() {
    let day = sum(&[&sizes('a', 15)]).unwrap();
    assert_eq!(day.periods, [Period { start: START, end: START + 86_400, responses: 100 }]);
    assert_eq!([day.responses[0][6], day.responses[0][64], day.responses[1][256]], [30, 60, 2]);
    assert_eq!((day.queries, day.ipv6_share, day.warnings), (Some(110), None, Vec::new()));
}

#[test]
fn every_version_and_way_of_writing_gives_the_same_sum() {
    let rcodes = |body| report('a', 15, "rcode-volume", body);
    let clean = sizes('a', 15) + &rcodes("0: 40\n3: 60\n");
    let other_metrics = report('a', 15, "load-time", "time:\n  2026091500: [1, 2]\n")
        + &report('a', 15, "unique-sources", "num-sources-ipv4: 7\n")
        + "---\n";
    for written in [
        clean.replace("version: rssac002v5", "end-period: 2026-09-15T23:59:59Z"),
        clean.replace("version: rssac002v5", "end-period: 2026-09-16T00:00:00Z"),
        clean.replace("'2026-09-15T00:00:00Z'", "2026-09-15 02:00:00.000000000 +02:00"),
        clean.replace("'2026-09-15T00:00:00Z'", "2026-09-15"),
        clean.replace("a.example.net", "A.Example.NET."),
        clean.replace('\n', "\r\n"),
        clean
            .replace("  4096-: 2", "  '4096-4111': 1\n  \"16384-16399\": '1'\n  0-15:\n  16-31: 0"),
        sizes('a', 15) + &rcodes("rcodes:\n  '0': 40\n  '3': 60\n"),
        sizes('a', 15) + &rcodes("rcodes:\n0: 40\n3: 60\n5: ~\n") + &other_metrics,
        clean.clone() + &report('a', 15, "traffic-volume", "dns-udp-responses-sent-ipv4:\n"),
    ] {
        assert_eq!(sum(&[&written]), sum(&[&clean]), "{written}");
    }
    assert_eq!(sum(&[&clean]).unwrap().rcodes, [(0, 40), (3, 60)].into());
}

#[test]
fn sizes_are_scaled_to_the_volume() {
    let sent = "dns-udp-responses-sent-ipv4: 675\ndns-udp-responses-sent-ipv6: 225\n";
    let day = sum(&[&sizes('a', 15), &report('a', 15, "traffic-volume", sent)]).unwrap();
    assert_eq!([day.responses[0][6], day.responses[0][64], day.responses[1][64]], [300, 600, 8]);
    assert_eq!(day.ipv6_share, Some(0.25));
    assert_eq!(day.warnings, [SumWarning::Scaled { in_sizes: 100, in_volume: 910 }]);
}

#[test]
fn a_day_counts_once_and_only_if_every_service_reports_it() {
    let no_sizes = report('a', 19, "traffic-sizes", "udp-response-sizes: {}\n");
    let days = [('a', 15), ('a', 16), ('a', 17), ('b', 15), ('b', 17), ('a', 15)];
    let all = sum(&[&days.map(|(service, day)| sizes(service, day)).concat(), &no_sizes]).unwrap();
    let periods = Vec::from_iter(all.periods.iter().map(|it| (it.start - START, it.responses)));
    assert_eq!(periods, [(0, 200), (2 * 86_400, 200)]);
    let service = "a.example.net".into();
    let expected = [
        SumWarning::Repeated { count: 1, first: "file 0".into() },
        SumWarning::WithoutSizes { count: 1, service, start: START + 4 * 86_400 },
        SumWarning::NotOfAllServices { count: 1, start: START + 86_400 },
        SumWarning::Gaps { count: 1, start: START + 86_400 },
    ];
    assert_eq!(all.warnings, expected);
}

#[test]
fn reports_that_come_more_often_than_daily_have_shorter_periods() {
    let at = |time| sizes('a', 15).replace("00:00:00", time);
    let all = sum(&[&at("00:00:00"), &at("00:05:00"), &at("00:15:00")]).unwrap();
    assert!(all.periods.iter().all(|it| it.end - it.start == 300));
}

#[test]
fn each_fault_is_named_with_its_line() {
    let day = sizes('a', 15);
    let with = |from, to| day.replacen(from, to, 1);
    let ending = |end: &str| with("version: rssac002v5", "end-period: END").replace("END", end);
    for (text, expected) in [
        (with("  96-111: 30", "  96-111: [30"), "is not valid YAML"),
        ("hello".into(), "line 1: it is neither a capture nor"),
        ("# nothing\n".into(), "line 1: it is neither a capture nor"),
        (with("start-period", "begin"), "has no `start-period`"),
        (with("udp-response-sizes", "udp-sizes"), "has no `udp-response-sizes`"),
        (with("v5", "v9"), "line 2: the version \"rssac002v9\""),
        (with("2026-09-15", "15/09/2026"), "line 4: \"15/09/2026T00:00:00Z\" is no time"),
        (ending("2026-09-14"), "line 2: the period must end after"),
        (with(": 30", ": -30"), "line 10: \"-30\" is no count"),
        (with(": 30", ": 1,030"), "line 10: \"1,030\" is no count"),
        (with(": 30", ": [30]"), "line 10: a list"),
        (with("96-111", "96-127"), "line 10: \"96-127\" is no range"),
        (with("96-111", "96-"), "line 10: \"96-\" is no range"),
        (with("96-111", "1024-1039"), "line 11: the key \"1024-1039\" is there twice"),
        (with("  4096-", "4096-"), "line 16: \"4096-\" is not under a key"),
        (day.clone() + &with(": 30", ": 31"), "file 0 has other counts"),
        (ending("2026-09-17") + &sizes('a', 16), "overlap at 2026-09-16T00:00:00Z"),
        (day.clone() + &sizes('b', 16), "2 services have no period in common"),
        (report('a', 15, "rcode-volume", "0: 1\n"), "no report has the sizes"),
        (with(": 30", ": 100000000000000"), "pass the limit of 10^14"),
    ] {
        let message = sum(&[&text]).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_text_that_only_quotes_a_report_is_no_statistics() {
    assert!(looks_like_statistics(&sizes('a', 15)));
    assert!(looks_like_statistics("# made on Monday\n'0': 5\nstart-period: 2026-09-15\n"));
    assert!(!looks_like_statistics(&format!("Our data\n========\n{}", sizes('a', 15))));
    assert!(!looks_like_statistics("server:\n  listen: 127.0.0.1\n"));
}

#[test]
fn one_odd_report_does_not_shorten_the_days() {
    let odd = sizes('a', 15).replace("T00:00", "T00:05");
    let error = sum(&[&sizes('a', 15), &odd, &sizes('a', 16)]).unwrap_err();
    assert!(error.contains("overlap at 2026-09-15T00:05:00Z"), "{error}");
}

#[test]
fn rcodes_may_have_names_and_are_unknown_without_a_main_one() {
    let rcodes =
        |body| sum(&[&sizes('a', 15), &report('a', 15, "rcode-volume", body)]).unwrap().rcodes;
    assert_eq!(rcodes("NOERROR: 70\nNXDomain: 30\n"), [(0, 70), (3, 30)].into());
    assert!(rcodes("0:\n3: 30\n").is_empty());
}
