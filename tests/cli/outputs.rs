//! The table, CSV and HTML agree with the JSON, and keep text as text.

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

#[test]
fn the_first_screen_is_one_table_that_fits() {
    let run = Scratch::new().run("analyze --demo");
    assert!(run.stderr.contains("lab traffic"));
    let screen = run.ok();
    assert!(
        screen.lines().count() <= 50 && screen.lines().all(|line| line.chars().count() <= 100),
        "{screen}"
    );
    let row = |plan: &str| {
        screen
            .lines()
            .find(|line| line.starts_with(&format!("{plan}  ")))
            .unwrap()
            .split_whitespace()
            .collect::<Vec<_>>()
    };
    assert_eq!(row("today")[..5], ["today", "0%", "12.4", "ms", "0%"]);
    assert!(row("mldsa44").contains(&"98.2%"));
    assert!(row("mldsa44").ends_with(&["critical", "outgoing-num-tcp", "PQ", "ignored"]));
}

#[test]
fn the_first_table_shows_fragments_where_they_are_the_effect() {
    let has_column = |flags: &str| {
        let screen = Scratch::new().run(&format!("analyze --demo --plan falcon512 {flags}")).ok();
        assert!(screen.lines().all(|line| line.chars().count() <= 100), "{screen}");
        screen.lines().any(|line| line.contains("Fragments") && line.contains("Verdict"))
    };
    assert!(has_column("--udp-limit 4096") && !has_column(""));
}

#[test]
fn csv_has_the_figures_of_the_json_and_leaves_unknowns_empty() {
    let capture = raw([udp(SERVER, CLIENT, &answer(1, 10).edns(1232).0)]);
    let flags = "--plan ksk=mldsa44,zsk=falcon512";
    let text = Scratch::new().pipe(&format!("analyze - --format csv {flags}"), &capture).ok();
    let rows: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect();
    let report = analyze(&capture, flags);
    assert_eq!((rows.len(), rows[0]["plan"].as_str()), (1, "ksk=mldsa44,zsk=falcon512"));
    assert_eq!(
        rows[0]["response_bytes"],
        report["forecasts"][0]["upstream"]["response_bytes"].to_string()
    );
    assert_eq!([&rows[0]["leg"], &rows[0]["amplification_mean"]], ["upstream", ""]);
}

#[test]
fn the_html_report_has_charts_and_loads_nothing() {
    let scratch = Scratch::new();
    scratch.run("analyze --demo --html report.html").ok();
    let html = String::from_utf8(scratch.read("report.html")).unwrap();
    assert!(html.matches("<svg").count() >= 15 && html.matches("<polyline").count() > 100);
    for part in
        ["Size of complete answers", "TCP fallbacks over time", "1232", "4,092", "lab traffic"]
    {
        assert!(html.contains(part), "{part}");
    }
    for part in ["http:", "https:", "src=", "<link", "url(", "@import", "NaN"] {
        assert!(!html.contains(part), "{part}");
    }
}

#[test]
fn names_from_the_wire_and_of_files_stay_text() {
    let name = "-2+3=cmd|\",\n<script>\u{1b}[2J.";
    let response =
        Message::new(1, RESPONSE, name, A).signed(ANSWER, name, A, &[0; 4], name).edns(1232);
    let scratch = Scratch::new();
    let cut = [raw([udp(SERVER, CLIENT, &response.0)]), vec![0]].concat();
    scratch.write("in/<img onerror=x>\u{1b}[31m", cut);
    let terminal = scratch.run("analyze in --details --html report.html");
    let html = String::from_utf8(scratch.read("report.html")).unwrap();
    assert!(
        terminal.stdout.contains(r"\060script\062\027")
            && terminal.stderr.contains("<img onerror=x>\\u{1b}")
    );
    assert!(!(terminal.stdout + &terminal.stderr).contains('\u{1b}'));
    assert!(
        html.contains(r"\060script")
            && html.contains("&lt;img")
            && !html.contains("<img")
            && html.matches("<script").count() == 1
    );
    let csv = scratch.run("analyze in --format csv --plan mldsa44").ok();
    assert!(csv.lines().count() == 2 && csv.contains(r",'-2\0433"), "{csv}");
}

#[test]
fn a_capture_of_queries_alone_gives_every_format() {
    let scratch = Scratch::new();
    scratch.write("in", raw([udp(CLIENT, SERVER, &query(1).0)]));
    for format in ["table", "json", "csv"] {
        let run = scratch.run(&format!("analyze in --details --html report --format {format}"));
        assert!(run.stderr.contains("no responses") && run.ok().contains("unknown"));
    }
}
