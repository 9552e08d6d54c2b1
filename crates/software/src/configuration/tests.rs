use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::*;
use crate::limits::Limits;
use crate::program::Program::{Bind, KnotDns, KnotResolver, Nsd, Pdns, PdnsRecursor, Unbound};

const MB: u64 = 1 << 20;

/// Paths and their texts. The first is the main file.
struct Files<'a>(&'a [(&'a str, &'a str)]);

impl ConfigurationFiles for Files<'_> {
    fn read(&mut self, path: &Path) -> io::Result<String> {
        let file = self.0.iter().find(|file| Path::new(file.0) == path);
        file.map(|file| file.1.into()).ok_or(io::ErrorKind::NotFound.into())
    }

    fn glob(&mut self, pattern: &Path) -> io::Result<Vec<PathBuf>> {
        let (start, end) = pattern.to_str().unwrap().split_once('*').unwrap();
        let paths = self.0.iter().map(|file| file.0);
        Ok(paths.filter(|it| it.starts_with(start) && it.ends_with(end)).map(Into::into).collect())
    }
}

fn read(files: &[(&str, &str)]) -> Result<Configuration, String> {
    let mut stated = Configuration::default();
    stated.read(Path::new(files[0].0), &mut Files(files)).map_err(|error| error.to_string())?;
    Ok(stated)
}

fn set(settings: &[&str]) -> Configuration {
    let mut stated = Configuration::default();
    settings.iter().for_each(|text| stated.set(text).unwrap());
    stated
}

/// The limits that files give, which must be of just this program.
#[track_caller]
fn limits(program: Program, files: &[(&str, &str)]) -> Limits {
    let stated = read(files).unwrap();
    assert_eq!(stated.programs(), [program]);
    stated.check(&[program]).unwrap();
    Limits::of(program, None, &stated)
}

#[track_caller]
fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn a_setting_is_taken_as_people_type_it() {
    for text in [
        "outgoing-num-tcp=100",
        " Outgoing-Num-TCP = 100 ",
        "outgoing-num-tcp: 100",
        "outgoing_num_tcp:\"100\"",
        "outgoing-num-tcp 100;",
        "\u{feff}--outgoing-num-tcp=100 # more\r\n",
    ] {
        let count = Limits::of(Unbound, None, &set(&[text])).outgoing.count;
        assert_eq!((count.value, count.is_stated), (Some(100), true), "{text}");
    }
    for (text, program, bytes) in [
        ("rrset-cache-size=512k", Unbound, Some(MB / 2)),
        ("rrset-cache-size=2 GB", Unbound, Some(2048 * MB)),
        ("cache.size = 50 * MB", KnotResolver, Some(50 * MB)),
        ("cache/size-max: 50M", KnotResolver, Some(50 * MB)),
        ("max-cache-size=512k", Bind, Some(2 * MB)),
        ("max-cache-size=50%", Bind, None),
        ("max-cache-size=0", Bind, None),
        ("max-cache-size unlimited;", Bind, None),
    ] {
        let size = Limits::of(program, None, &set(&[text])).cache_bytes;
        assert_eq!((size.value, size.is_stated), (bytes, true), "{text}");
    }
}

#[test]
fn one_name_has_each_programs_own_unit() {
    let (bare, with_unit) = (set(&["tcp-idle-timeout=500"]), set(&["tcp-idle-timeout=3s"]));
    assert_eq!(bare.programs(), [Unbound, Bind, KnotDns, Pdns]);
    for (program, ms) in [(Unbound, 500), (Bind, 50_000), (KnotDns, 500_000), (Pdns, 500_000)] {
        let idle = |stated| Limits::of(program, None, stated).incoming_idle.value.as_millis();
        assert_eq!((idle(&bare), idle(&with_unit)), (ms, 3000));
    }
    let of_unbound = set(&["tcp-idle-timeout=500", "num-threads=2"]);
    assert!(!Limits::of(Bind, None, &of_unbound).incoming_idle.is_stated);
}

#[test]
fn every_setting_changes_a_limit_or_is_noted() {
    for program in PROGRAMS {
        let latest = program.releases_with_other_limits().last().copied();
        let defaults = Limits::of(program, latest, &Configuration::default());
        for row in settings::of(program) {
            let value = if row.2 == super::value::Unit::Switch { "no" } else { "3" };
            let stated = set(&[&format!("{}={value}", row.0)]);
            let is_used = Limits::of(program, latest, &stated) != defaults;
            let is_noted = stated.notes().iter().any(|note| note.contains(row.0));
            assert_ne!(is_used, is_noted, "{}", row.0);
        }
    }
}

#[test]
fn a_wrong_setting_is_refused_with_its_remedy() {
    for (text, parts) in [
        ("outgoing-num-tpc=1", &["did you mean outgoing-num-tcp?", "NSD: server-count"][..]),
        ("size-max=1M", &["did you mean cache.size-max?"]),
        ("colour=blue", &["forecasts use. The settings are"]),
        ("outgoing-num-tcp", &["NAME=VALUE"]),
        ("=5", &["NAME=VALUE"]),
        ("outgoing-num-tcp=", &["a whole number"]),
        ("outgoing-num-tcp=-1", &["a whole number"]),
        ("outgoing-num-tcp=1,000", &["a whole number"]),
        ("num-threads=0", &["above 0"]),
        ("rrset-cache-size=99999999999999g", &["512k"]),
        ("tcp-idle-timeout=long", &["tenths of a second, such as 300 for BIND"]),
    ] {
        assert_has(Configuration::default().set(text).unwrap_err(), parts);
    }
}

#[test]
fn what_is_stated_must_be_of_one_of_the_candidates() {
    let nothing = Configuration::default();
    assert!(nothing.programs().is_empty() && nothing.check(&[Nsd]).is_ok());
    let error = set(&["outgoing-num-tcp=1"]).check(&[Bind]).unwrap_err();
    assert_has(error, &["outgoing-num-tcp is for Unbound", "software is BIND", "tcp-clients"]);
    let mixed = set(&["outgoing-num-tcp=1", "tcp-clients=1"]);
    assert!(mixed.programs().is_empty());
    let error = mixed.check(&Program::RESOLVERS).unwrap_err();
    assert_has(error, &["tcp-clients is for BIND", "outgoing-num-tcp is for Unbound"]);
    let file = read(&[("a.conf", "server:\ntcp-count: 5")]).unwrap();
    assert_has(file.check(&Program::RESOLVERS).unwrap_err(), &["a.conf is for NSD"]);
}

#[test]
fn a_setting_wins_over_a_file_that_is_read_later() {
    let mut stated = set(&["outgoing-num-tcp=7"]);
    let files = [("a", "server: outgoing-num-tcp: 9 num-threads: 3")];
    stated.read(Path::new("a"), &mut Files(&files)).unwrap();
    let limits = Limits::of(Unbound, None, &stated);
    assert_eq!((limits.outgoing.count.value, limits.threads.value), (Some(7), Some(3)));
}

#[test]
fn unbound_has_globs_quotes_and_several_settings_on_a_line() {
    let main = "\u{feff}# Debian\r\ninclude-toplevel: \"/etc/u/conf.d/*.conf\"\r\n";
    let first = "server:num-threads:4 interface: fe80::1 outgoing-num-tcp: 20 # incoming-num-tcp: 1
        local-data: 'a. TXT \"incoming-num-tcp: 2\"' rrset-cache-size: \"64 m\"
        directory: /var/u include: more
        forward-zone: name: . forward-addr: 192.0.2.1@853#dns.example";
    let limits = limits(
        Unbound,
        &[
            ("/etc/u/recursor.conf", main),
            ("/etc/u/conf.d/b.conf", "server:\n\toutgoing-num-tcp:\n\t\t500"),
            ("/etc/u/conf.d/a.conf", first),
            ("/etc/u/conf.d/c.conf.old", "server: outgoing-num-tcp: 1"),
            ("/var/u/more", "edns-buffer-size: 1400"),
        ],
    );
    assert_eq!((limits.threads.value, limits.outgoing.count.value), (Some(4), Some(500)));
    assert_eq!((limits.cache_bytes.value, limits.udp_limit.value), (Some(64 * MB), Some(1400)));
    assert!(!limits.incoming.count.is_stated);
}

#[test]
fn nsd_and_knot_dns_are_told_apart_by_their_words() {
    let text = "server:\n database: \"\"\n tcp-count: 250\n tcp-timeout: 9\n ipv4-edns-size: 1400\n\
        zone:\n name: example.\n allow-notify: 2001:db8::1 NOKEY\n";
    let nsd = limits(Nsd, &[("knot.conf", text)]);
    assert_eq!((nsd.incoming.count.value, nsd.udp_limit.value), (Some(250), Some(1400)));
    assert_eq!(nsd.incoming_idle.value, Duration::from_secs(9));

    let text = "server:\n  user: knot:knot\n  listen: [ 0.0.0.0@53, ::@53 ]\n  tcp-idle-timeout: 2m\n\
        include: conf.d/tcp.conf\nxdp:\n  tcp-max-clients: 2000\nzone:\n  - domain: example.\n";
    let more = ("/k/conf.d/tcp.conf", "server:\n  tcp-max-clients: 300\n");
    let knot = limits(KnotDns, &[("/k/nsd.conf", text), more]);
    assert_eq!((knot.incoming.count.value, knot.incoming_idle.value.as_secs()), (Some(300), 120));
}

#[test]
fn the_name_of_a_file_only_breaks_a_tie() {
    let programs = |name, text| read(&[(name, text)]).unwrap().programs();
    assert_eq!(programs("a.conf", "server:\n  tcp-idle-timeout: 20"), [Unbound, KnotDns]);
    assert_eq!(programs("knot.conf", "server:\n  tcp-idle-timeout: 20"), [KnotDns]);
    assert_eq!(programs("pdns-recursor.conf", "local-port=53"), [PdnsRecursor]);
    assert_eq!(programs("pdns.conf", "local-port=53"), [Pdns]);
    assert_eq!(programs("recursor.conf", "launch=bind\nmax-cache-entries=5"), [Pdns]);
}

#[test]
fn named_conf_has_three_kinds_of_comment_and_nested_blocks() {
    let main = "/* tcp-clients 1;\n*/ include \"/b/options\"; // tcp-clients 2;\n\
        server 192.0.2.1 { edns-udp-size 512; }; key k { include \"/b/secret\"; };";
    let options = "options { directory \"/var\"; allow-query { 10.0.0.0/8; !{ any; }; };
        version \"tcp-clients 3; //\"; TCP-Clients 1000;# tcp-clients 4;
        include \"cache\"; max-udp-size 9000; tcp-idle-timeout 50/* tenths */; };";
    let files =
        [("/b/named.conf", main), ("/b/options", options), ("/var/cache", "max-cache-size 1G;")];
    let limits = limits(Bind, &files);
    assert_eq!(
        (limits.incoming.count.value, limits.cache_bytes.value),
        (Some(1000), Some(1024 * MB))
    );
    assert_eq!((limits.udp_limit.value, limits.response_udp_limit.value), (None, Some(4096)));
    assert_eq!(limits.incoming_idle.value, Duration::from_secs(5));
}

#[test]
fn the_smallest_cache_of_the_views_that_recurse_is_used() {
    let text =
        "view a { max-cache-size 300m; }; view b in { }; view c chaos { max-cache-size 3m; };
        view d { recursion no; max-cache-size 2m; }; options { max-cache-size 100m; };";
    assert_eq!(limits(Bind, &[("n", text)]).cache_bytes.value, Some(100 * MB));
    assert_has(read(&[("n", text)]).unwrap().notes().concat(), &["views differ in max-cache-size"]);
    let one = "options { max-cache-size 100m; }; view a { max-cache-size 300m; };";
    assert_eq!(limits(Bind, &[("n", one)]).cache_bytes.value, Some(300 * MB));
}

#[test]
fn powerdns_reads_its_folder_after_the_main_file() {
    let main = "include-dir=/p/d/\nlaunch=\nlaunch+=bind\nmax-tcp-connections=30\napi-key=a#b\n\
        also-notify=192.0.2.1, \\\n  tcp-idle-timeout=1\nudp-truncation-threshold = 1400 # bytes\n";
    let limits = limits(Pdns, &[("/p/x", main), ("/p/d/a.conf", "max-tcp-connections=40")]);
    assert_eq!((limits.incoming.count.value, limits.udp_limit.value), (Some(40), Some(1400)));
    assert!(!limits.incoming_idle.is_stated);
}

#[test]
fn the_recursor_has_two_syntaxes() {
    let old = "dnssec=validate\nthreads=8\nmax-recordcache-entry-size=0\ntcp-out-max-queries=5\n";
    let yaml = "---\nrecursor:\n  include_dir: d\n  forward_zones:\n    - zone: .\n      threads: 1\n\
        \x20 threads: &n 8\nrecordcache: { max_entry_size: 0 }\nincoming:\n  max_tcp_clients: *n\n";
    let more = ("/r/d/a.yml", "outgoing:\n  tcp_max_queries: 5\n");
    for text in [old, yaml] {
        let limits = limits(PdnsRecursor, &[("/r/recursor.conf", text), more]);
        assert_eq!((limits.threads.value, limits.largest_cache_entry.value), (Some(8), None));
        assert_eq!(limits.reuse.unwrap().max_queries.value, Some(5));
    }
    let clients = limits(PdnsRecursor, &[("/r/a", yaml)]).incoming.count;
    assert_eq!((clients.value, clients.setting), (Some(8), Some("incoming.max_tcp_clients")));
}

#[test]
fn knot_resolver_has_lua_and_yaml() {
    let lua = "-- it's Lua\n--[==[ cache.size = 1 ]==]\nnet.listen('::1', 53, { kind = 'dns' })
        if hostname() == 'a' then modules.load('stats') end; print('cache.size = 2', cache.size)
        net.bufsize(1232, 1400); dofile('more.lua')\n";
    let yaml = "---\nrundir: /r\nworkers: auto\nnetwork:\n  listen:\n    - interface: [lo]\n  edns-buffer-size:\n\
        \x20   upstream: 1400B\n    downstream: 1232B\ncache:\n  size-max: 1536M\n";
    for cache in
        ["cache.size = 1.5 * GB", "cache.open((1024 + 512)*MB, 'x')", "cache = { size = 3*GB/2 }"]
    {
        for text in [lua, yaml] {
            let limits = limits(KnotResolver, &[("/k/a", text), ("/k/more.lua", cache)]);
            assert_eq!(limits.cache_bytes.value, Some(1536 * MB), "{cache}");
            assert_eq!(
                (limits.udp_limit.value, limits.response_udp_limit.value),
                (Some(1400), Some(1232))
            );
        }
    }
    let idle = limits(KnotResolver, &[("a", "net.tcp_in_idle(3 * sec)")]).incoming_idle;
    assert_eq!(idle.value, Duration::from_secs(3));
}

#[test]
fn lua_that_is_not_evaluated_needs_a_setting() {
    for text in [
        "cache.size = cache.fssize() - 10*MB",
        "cache.size = 10 * MB * factor",
        "cache.size = 2^30",
        "if large then cache.size = 1 * GB end",
    ] {
        let mut stated = read(&[("k.conf", &format!("cache.size = 5 * MB\n{text}"))]).unwrap();
        assert_has(stated.check(&[KnotResolver]).unwrap_err(), &["k.conf:2:", "cache.size=VALUE"]);
        stated.set("cache.size=1G").unwrap();
        stated.check(&[KnotResolver]).unwrap();
    }
}

#[test]
fn what_may_hide_a_limit_is_noted() {
    for (text, note) in [
        ("include-toplevel: /etc/u/*.conf", "a:1: no file matches \"/etc/u/*.conf\""),
        ("server:\n  msg-cache-size: 1g", "a changes none of the limits"),
        ("net.ipv6 = false\ndofile(path)", "a:2: the Lua that this loads is not read"),
        ("lua:\n  script: cache.size = 1", "a:2: this Lua is not read"),
        ("server: ipv6-edns-size: 1220", "ipv6-edns-size changes no forecast"),
    ] {
        assert_has(read(&[("a", text)]).unwrap().notes().concat(), &[note]);
    }
}

#[test]
fn a_fault_names_its_line_and_quotes_no_secret() {
    for (text, start) in [
        ("server:\n num-threads:\n SECRET", "a:2: num-threads has a value that cannot be read"),
        ("server:\n num-threads: 1 000", "a:2: num-threads has a value"),
        ("server:\n num-threads: 1\n outgoing-num-tcp=5", "a:3: this setting lacks its colon"),
        ("server:\n secret: \"SECRET\n tcp-count: \"1\"", "a:2: a quote is not closed"),
        ("remote-control:\n num-threads: 2", "a:2: this setting is in the wrong clause"),
        ("server:\n include: b", "a:2: cannot read the included \"b\""),
        ("server:\n include: a", "a:2: \"a\" includes itself"),
        ("server:\n include:", "a:2: this include names no file"),
        ("options {\n version SECRET\n tcp-clients 5; };", "a:3: the statement before this one"),
        ("key k { secret SECRET; }\noptions { };", "a:2: the statement before this one"),
        ("acl a { };\noptions {\n listen-on { any; };", "a:2: this block is not closed"),
        ("options { };\n};", "a:2: this brace closes nothing"),
        ("options { };\n/* SECRET", "a:2: this comment is not closed"),
        ("view v {\n max-cache-size SECRET; };", "a:2: max-cache-size has a value"),
        ("api-key=SECRET\nthreads+=2", "a:2: `+=` adds to a list"),
        ("api-key=SECRET\nthreads=", "a:2: threads has a value"),
        ("webservice:\n  api_key: SECRET: x", "a:2: it is not valid YAML"),
        ("recursor:\n  threads: [SECRET]", "a:2: recursor.threads has a value"),
        ("dnssec: &d { a: 1 }\nincoming:\n  <<: *d", "a:3: an alias for a whole section"),
        ("net.listen('SECRET)\ncache.size = 1", "a:1: a string or comment is not closed"),
        ("net.ipv6 = false\ncache.size = 1/0", "a:2: cache.size has a value"),
    ] {
        let error = read(&[("a", text)]).unwrap_err();
        assert!(error.starts_with(start) && !error.contains("SECRET"), "{text}: {error}");
    }
}

#[test]
fn other_files_are_no_configuration() {
    for text in [
        "",
        "# only a comment\n",
        "$ORIGIN example.\n@ IN SOA a. b. 1 2 3 4 5 ; serial\n",
        "nameserver 192.0.2.1\noptions edns0\n",
        "options edns0\n",
        "Private-key-format: v1.3\nAlgorithm: 13\n",
        "PASSWORD=x\n",
        "My settings\ncache:\n  size-max: 1G\n",
        "{\"plans\": []}",
        "\u{fffd}\u{fffd}\0\u{2}\0",
    ] {
        assert_has(read(&[("unbound.conf", text)]).unwrap_err(), &["it is no configuration"]);
    }
}

#[test]
fn includes_are_bounded_in_depth_and_number() {
    let chain = |levels: usize, times: usize| {
        let include = |at: usize| format!("include: {}\n", at + 1).repeat(times);
        let text = |at| if at < levels { include(at) } else { "tcp-count: 5".into() };
        let texts = Vec::from_iter((0..=levels).map(|at| (at.to_string(), text(at))));
        read(&Vec::from_iter(texts.iter().map(|(path, text)| (path.as_str(), text.as_str()))))
    };
    assert_eq!(chain(16, 1).unwrap().programs(), [Nsd]);
    assert_has(chain(17, 1).unwrap_err(), &["16:1: includes are nested more than 16 deep"]);
    assert_has(chain(10, 10).unwrap_err(), &["more than 64 MiB or 100000 includes"]);
}
