//! The library gives what the program gives, and refuses what the program's flags would refuse.

use std::sync::{Arc, Mutex};

use dnsgauge::{
    Analyzer, Error, FitSettings, HomeQueries, InputError, Monitor, PredictSettings, Report,
    Setting, Signed, SigningTimeSettings, Source, Stage, ZoneSettings,
};
use serde_json::Value;

use crate::support::*;

const DEMO: &[u8] = include_bytes!("../../assets/demo.pcap.zst");
const ZONE: &[u8] = include_bytes!("../data/example.zone");
const SIGNER_LOG: &[u8] = include_bytes!("../data/cases/knot-incremental.log");
const TLDS: &[u8] = b"tld,domains,signed_share\ncom,160000000,4.5%\nnl,6200000,\n";

fn reader(bytes: &'static [u8]) -> Source {
    Source::reader("standard input", bytes)
}

/// The program may only add the name of a flag to each warning.
#[track_caller]
fn assert_same(result: Result<impl Report, Error>, command: &str, stdin: &[u8]) {
    let (result, scratch) = (result.unwrap(), Scratch::new());
    let mut printed = scratch.pipe(&format!("{command} --format json"), stdin).json();
    for warning in printed["warnings"].as_array_mut().unwrap() {
        *warning = warning.as_str().unwrap().split(" (see --").next().unwrap().into();
    }
    assert_eq!(serde_json::from_str::<Value>(&result.to_json().unwrap()).unwrap(), printed);
    let csv = scratch.pipe(&format!("{command} --format csv"), stdin).ok();
    assert_eq!(result.to_csv().unwrap(), csv);
    let html = result.to_html().unwrap();
    let flag = html.split([' ', '(']).find(|word| word.starts_with("--") && !word.contains(':'));
    assert_eq!(flag, None, "the library names a flag");
}

#[test]
fn every_forecast_from_a_reader_with_default_settings_is_the_programs() {
    let analyzer = Analyzer::new();
    assert_same(analyzer.analyze(&analyzer.read([reader(DEMO)]).unwrap()), "analyze -", DEMO);
    let zone = analyzer.forecast_zone(reader(ZONE), &ZoneSettings::default());
    assert_same(zone, "zone forecast -", ZONE);
    let (reference, settings) =
        (analyzer.clone().host("reference"), SigningTimeSettings::default());
    let time = reference.unwrap().forecast_signing_time([reader(SIGNER_LOG)], "13", &settings);
    assert_same(time, "zone signing-time - --current 13 --host reference", SIGNER_LOG);
    assert_same(analyzer.fit_model([reader(DEMO)], &FitSettings::default()), "model fit -", DEMO);
    let model = analyzer.load_model("hageman-ams").unwrap();
    let prediction = analyzer.predict(&model, &PredictSettings::default());
    assert_same(prediction, "model predict --model hageman-ams", &[]);
    let home = analyzer.forecast_home(&HomeQueries::Inputs(vec![reader(DEMO)]), 0.5);
    assert_same(home, "model home -", DEMO);
    assert_same(analyzer.estimate_deployment(reader(TLDS)), "model deployment -", TLDS);
}

#[test]
fn each_stage_starts_and_ends_and_can_be_cancelled() {
    let stages = [Stage::Reading, Stage::ParsingZone, Stage::SortingZone, Stage::SizingAnswers];
    for (at, last) in stages.into_iter().enumerate() {
        let (canceller, ended) = (Monitor::new(), Arc::new(Mutex::new(Vec::new())));
        let seen = ended.clone();
        let monitor = canceller.clone().on_progress(move |progress| match progress.has_ended {
            true => seen.lock().unwrap().push(progress.stage),
            false if progress.stage == last => canceller.cancel(),
            false => {}
        });
        let analyzer = Analyzer::new().monitor(monitor);
        let result = analyzer.forecast_zone(reader(ZONE), &ZoneSettings::default());
        assert!(matches!(result, Err(Error::Cancelled)), "{result:?}");
        assert_eq!(*ended.lock().unwrap(), stages[..=at]);
    }
}

#[test]
fn an_endless_capture_stops_when_it_is_cancelled() {
    /// Repeats the packets of a capture after its file header.
    struct Endless {
        capture: Vec<u8>,
        at: usize,
    }
    impl std::io::Read for Endless {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            const FILE_HEADER_BYTES: usize = 24;
            if self.at == self.capture.len() {
                self.at = FILE_HEADER_BYTES;
            }
            (&self.capture[self.at..]).read(buffer).inspect(|count| self.at += count)
        }
    }
    let (canceller, capture) = (Monitor::new(), zstd::decode_all(DEMO).unwrap());
    let monitor = canceller.clone().on_progress(move |progress| {
        if progress.done > 0 {
            canceller.cancel();
        }
    });
    let source = Source::reader("the tap", Endless { capture, at: 0 });
    assert!(matches!(Analyzer::new().monitor(monitor).read([source]), Err(Error::Cancelled)));
}

#[test]
fn impossible_settings_are_errors_that_name_the_setting() {
    let analyzer = Analyzer::new();
    let model = analyzer.load_model("hageman-ams").unwrap();
    let fit = |settings| analyzer.fit_model([reader(DEMO)], &settings).unwrap_err();
    let predict = |settings| analyzer.predict(&model, &settings).unwrap_err();
    let errors = [
        (fit(FitSettings { window_seconds: Some(0), ..Default::default() }), Setting::Window),
        (fit(FitSettings { holdout: 1.5, ..Default::default() }), Setting::Holdout),
        (predict(PredictSettings { growth: f64::NAN, ..Default::default() }), Setting::Growth),
        (
            predict(PredictSettings { signed: Signed::Domains(50.0), ..Default::default() }),
            Setting::Deployment,
        ),
        (analyzer.forecast_home(&HomeQueries::Peak(-1.0), 0.5).unwrap_err(), Setting::Queries),
    ];
    for (error, setting) in errors {
        assert!(matches!(error, Error::OutOfRange { .. }), "{error}");
        assert_eq!(error.setting(), Some(setting));
    }
    assert!(matches!(analyzer.read([""; 0]), Err(Error::NoInput)));
    let capture_as_zone = analyzer.forecast_zone(reader(DEMO), &ZoneSettings::default());
    assert!(matches!(capture_as_zone, Err(Error::Input { cause: InputError::NotText, .. })));
    let symmetric = analyzer.plan("sk").unwrap();
    let zone = symmetric.forecast_zone(reader(ZONE), &ZoneSettings::default());
    assert!(matches!(zone, Err(Error::Plan(_))));
}

#[test]
fn only_a_zone_in_a_file_may_include_another() {
    let scratch = Scratch::new();
    let text = format!("$INCLUDE {}\n", scratch.write("inner", ZONE).path("inner").display());
    let forecast = |source| Analyzer::new().forecast_zone(source, &ZoneSettings::default());
    let file = Source::from(scratch.write("outer", &text).path("outer"));
    assert_eq!(forecast(file).unwrap().zone.origin, "example.");
    let error = forecast(Source::bytes("upload", text.as_bytes())).unwrap_err();
    assert!(error.to_string().contains("not read from a file"), "{error}");
}

#[test]
fn an_analyzer_and_its_results_can_cross_threads() {
    let analyzer = Analyzer::new();
    let profile = analyzer.read_demo().unwrap();
    let elsewhere = std::thread::scope(|scope| scope.spawn(|| analyzer.analyze(&profile)).join());
    assert_eq!(elsewhere.unwrap().unwrap().today(), analyzer.analyze(&profile).unwrap().today());
}
