"""Keys out of band: in the lab, and with servers and clients that others wrote."""

import base64
import hashlib
import socket
import sys
import urllib.request
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dns.dnssec
import dns.flags
import dns.message
import dns.query
import dns.rcode
import dns.rdata
import dns.zone
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from daemons import EXAMPLE, ROOT, free_port, nsd, ours, running
from labs import DIG, outcomes
from matrices import full

UOV_BYTES = 66_576
ZONE = "$TTL 60\n. SOA ns. a. 1 1 1 1 60\n. NS ns.\nns. A 127.0.0.1\nwww. A 192.0.2.1\n"
ZONE += "keys. A 127.0.0.1\n"
NGINX = """daemon off; master_process off; pid nginx.pid; error_log stderr debug; events {{}}
http {{ access_log access.log; error_log stderr; client_body_temp_path .; proxy_temp_path .;
fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
server {{ listen 127.0.0.1:{port} {ssl}; ssl_certificate tls.pem; ssl_certificate_key tls.key;
root signed.keys; rewrite ^/old/(.*) /$1 permanent;
rewrite ^/away/(.*) http://127.0.0.2:{port}/$1 permanent; }} }}"""


@pytest.fixture
def sign(run, tmp_path):
    """Signs a root zone, and makes a certificate for `keys` as OpenSSL's users do."""

    def sign(*urls, plan="oob:uov1s"):
        request = "req -x509 -newkey ed25519 -nodes -subj /CN=keys -addext subjectAltName=DNS:keys"
        run("openssl", *request.split(), "-keyout", "tls.key", "-out", "tls.pem")
        (tmp_path / "plain").write_text(ZONE)
        (tmp_path / "hints").write_text(". NS ns.\nns. A 127.0.0.1\n")
        flags = [f"--key-url={url}" for url in urls]
        ds = run("dnsgauge", "zone", "sign", "plain", "--plan", plan, *flags, "-o", "signed")
        (tmp_path / "ds").write_text(ds)

    return sign


def answer(folder, port, flags=("--key-ca=tls.pem", "--allow-key-address=127.0.0.1")):
    """What a new resolver makes of the root's server on a port: AD, or the extended error."""
    start = ["resolve", "--root-hints=hints", "--trust-anchor=ds", f"--server-port={port}", *flags]
    with ours(folder, *start) as resolver:
        query = dns.message.make_query("www.", "A", want_dnssec=True)
        reply = dns.query.udp(query, "127.0.0.1", 20, resolver.port)
    if reply.rcode() == dns.rcode.SERVFAIL:
        return reply.extended_errors()[0].text
    return "AD" if reply.flags & dns.flags.AD else "insecure"


@contextmanager
def third_party(folder, scheme, port):
    if scheme in ("http", "https"):
        config = NGINX.format(port=port, ssl="ssl" * (scheme == "https"))
        (folder / "nginx.conf").write_text(config)
        command, ready = ["nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf"], "event method"
    else:
        script = Path(__file__).with_name("key_servers.py")
        command, ready = [sys.executable, "-B", script, scheme, "signed.keys", port], "ready"
    with running(command, folder, ready), ours(folder, "serve", "signed") as server:
        yield server.port


@pytest.mark.parametrize(
    ("transport", "carrier"),
    [
        full("http1", "tcp.srcport == 80"),
        full("https", "tcp.srcport == 443"),
        ("http3", "quic && udp.srcport == 443"),
        full("ftp", "tcp.srcport > 1023"),
        ("chunks", "dns.txt"),
    ],
)
def test_the_lab_validates_over_each_transport(run, lab, transport, carrier):
    flags = ["--key-transport", transport, "--zones", 1]
    assert outcomes(lab(DIG, *flags, "--capture", "lab.pcap")) == [("NOERROR", True)]
    fields = ["-T", "fields", "-e", "tcp.len", "-e", "udp.length"]
    sizes = run(
        "tshark", "-n", "-r", "lab.pcap", "-Y", f"ip.src == 198.18.1.1 && {carrier}", *fields
    )
    assert 3 * UOV_BYTES <= sum(map(int, sizes.split())) < 4 * UOV_BYTES
    withheld = lab(DIG, *flags, "--withhold-keys")
    assert outcomes(withheld) == [("SERVFAIL", False)] and "EDE: 9" in withheld


@pytest.mark.parametrize("scheme", ["http", "https", "ftp", "h3"])
def test_keys_come_from_servers_of_others(sign, tmp_path, scheme):
    port = free_port()
    sign(f"{scheme}://keys:{port}/")
    with third_party(tmp_path, scheme, port) as server:
        assert answer(tmp_path, server) == "AD"
        assert "not allowed" in answer(tmp_path, server, ["--key-ca=tls.pem"])
        if scheme in ("https", "h3"):
            untrusted = answer(tmp_path, server, ["--allow-key-address=127.0.0.1"])
            assert untrusted == "the key cannot be fetched"
        (key,) = (tmp_path / "signed.keys").iterdir()
        for wrong in (key.read_bytes()[::-1], bytes(3_000_000)):
            key.write_bytes(wrong)
            assert "does not match" in answer(tmp_path, server)


@pytest.mark.parametrize(
    ("scheme", "path", "expected"),
    [("https", "old", "AD"), ("http", "away", "not allowed"), ("h3", "endless", "does not match")],
)
def test_redirects_are_checked_and_endless_responses_are_cut_off(
    sign, tmp_path, scheme, path, expected
):
    port = free_port()
    sign(f"{scheme}://keys:{port}/{path}", plan="oob:p256")
    with third_party(tmp_path, scheme, port) as server:
        assert expected in answer(tmp_path, server)


def test_a_certificate_for_another_name_is_refused(sign, tmp_path):
    port = free_port()
    sign(f"https://other:{port},127.0.0.1", plan="oob:p256")
    with third_party(tmp_path, "https", port) as server:
        assert answer(tmp_path, server) == "the key cannot be fetched"


def test_nsd_serves_the_zone_and_the_chunks(sign, tmp_path):
    sign("dns://chunks")
    (chunks,) = (tmp_path / "signed.keys").glob("*.chunks")
    head = "$TTL 60\nchunks. SOA ns. a. 1 1 1 1 60\nchunks. NS ns.\n"
    (tmp_path / "chunks").write_text(f"{head}$INCLUDE {chunks}\n")
    with nsd(tmp_path, {".": "signed", "chunks.": "chunks"}) as port:
        assert answer(tmp_path, port) == "AD"


def test_curl_fetches_what_we_host(run, sign, tmp_path):
    sign("http://keys")
    (key,) = (tmp_path / "signed.keys").iterdir()
    flags = [f"--key-listen={scheme}://127.0.0.1:0" for scheme in ("http", "https", "ftp")]
    flags += ["--tls-certificate=tls.pem", "--tls-key=tls.key"]
    with ours(tmp_path, "serve", "signed", *flags) as server:
        for line in server.said[:3]:
            url = f"{line.split()[1]}/any/{key.name}".replace("127.0.0.1", "keys")
            options = [
                "-sf",
                "--noproxy",
                "*",
                "--cacert",
                "tls.pem",
                "--connect-to",
                "::127.0.0.1:",
            ]
            run("curl", *options, "-o", "got", url)
            assert (tmp_path / "got").read_bytes() == key.read_bytes()


def family(run, folder, urls):
    """Signs a root with P-256, and below it a zone for each URL. Returns the files."""
    parent, files = ZONE, ["signed"]
    for number, url in enumerate(urls):
        name = f"z{number}."
        (folder / "plain").write_text(f"$TTL 60\n{name} SOA ns. a. 1 1 1 1 60\n{name} NS ns.\n")
        flags = ["--plan=oob:p256", f"--key-url={url}", "--key-files=keys", "-o", name]
        parent += f"{name} NS ns.\n" + run("dnsgauge", "zone", "sign", "plain", *flags)
        files.append(name)
    (folder / "plain").write_text(parent)
    (folder / "ds").write_text(run("dnsgauge", "zone", "sign", "plain", "--plan=p256", "-osigned"))
    (folder / "hints").write_text(". NS ns.\nns. A 127.0.0.1\n")
    return files


def ask(port, name):
    query = dns.message.make_query(name, "SOA", want_dnssec=True)
    reply = dns.query.udp(query, "127.0.0.1", 20, port)
    return dns.rcode.to_text(reply.rcode()), bool(reply.flags & dns.flags.AD)


def test_unbound_treats_the_zone_as_insecure(run, tmp_path):
    port = free_port()
    with ours(tmp_path, "serve", *family(run, tmp_path, ["https://keys"])) as server:
        lines = [f"server:\ninterface: 127.0.0.1@{port}\ntrust-anchor-file: ds\nroot-hints: hints"]
        lines += [f'{option}: ""' for option in ("username", "chroot", "directory", "pidfile")]
        lines += [
            f"{it}: no" for it in ("use-syslog", "do-not-query-localhost", "trust-anchor-signaling")
        ]
        lines += [f"forward-zone:\nname: .\nforward-addr: 127.0.0.1@{server.port}\n"]
        (tmp_path / "unbound.conf").write_text("\n".join(lines))
        with running(["unbound", "-d", "-c", "unbound.conf"], tmp_path, "start of service"):
            assert [ask(port, "."), ask(port, "z0.")] == [("NOERROR", True), ("NOERROR", False)]


@pytest.mark.full
def test_stalled_fetches_hold_up_nobody_else(run, tmp_path):
    with ExitStack() as stack:
        silent, port = (
            stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=200)),
            free_port(),
        )
        urls = [f"http://127.0.0.1:{silent.getsockname()[1]}"] * 100 + [f"http://127.0.0.1:{port}"]
        flags = ["--key-files=keys", f"--key-listen=http://127.0.0.1:{port}"]
        server = stack.enter_context(ours(tmp_path, "serve", *family(run, tmp_path, urls), *flags))
        # A long round trip gives each fetch a minute.
        flags = ["--root-hints=hints", "--trust-anchor=ds", f"--server-port={server.port}"]
        flags += ["--allow-key-address=127.0.0.1", "--expected-rtt=2000", "--metrics=127.0.0.1:0"]
        resolver = stack.enter_context(ours(tmp_path, "resolve", *flags))
        client = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        silent.settimeout(20)
        for number in range(100):
            query = dns.message.make_query(f"z{number}.", "SOA")
            client.sendto(query.to_wire(), ("127.0.0.1", resolver.port))
            stack.enter_context(silent.accept()[0])
        assert [ask(resolver.port, it) for it in ("www.", "z100.")] == [("NOERROR", True)] * 2
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        page = opener.open(resolver.said[0].split()[1], timeout=10).read().decode()
        assert "_key_fetches_total 101\n" in page and "_failed_key_fetches_total 0\n" in page


def test_the_vectors_follow_from_the_specification(run, tmp_path):
    """Builds them here from RFC 8080's key, and lets dnsgauge sign with the same."""
    seed = "ODIyNjAzODQ2MjgwODAxMjI2NDUxOTAyMDQxNDIyNjI="
    private = Ed25519PrivateKey.from_private_bytes(base64.b64decode(seed))
    file = private.public_key().public_bytes_raw()
    digest = hashlib.sha256(file).digest()
    name = base64.b32encode(digest).decode().lower().rstrip("=")
    url = f"https://keys.example.com/{name}".encode()
    field = b"\3oob\0\1\x0f" + len(file).to_bytes(4) + digest + bytes([1, len(url)]) + url
    field += bytes([1, 4, 192, 0, 2, 1])
    key = dns.rdata.from_text("IN", "DNSKEY", f"257 3 253 {base64.b64encode(field).decode()}")
    stem = tmp_path / f"Kexample.com.+253+{dns.dnssec.key_id(key):05}"
    Path(f"{stem}.key").write_text(f"example.com. IN DNSKEY {key}\n")
    fields = f"PrivateKey: {seed}\nPublicKey: {base64.b64encode(file).decode()}\n"
    Path(f"{stem}.private").write_text(f"Private-key-format: v1.3\n{fields}")
    (tmp_path / "plain").write_text("$TTL 3600\n@ SOA ns a 1 1 1 1 60\n@ NS ns.\n@ MX 10 mail\n")
    flags = ["--origin=example.com", "--key-dir=.", "--inception=20270101000000", "-osigned"]
    said = run("dnsgauge", "zone", "sign", "plain", *flags)
    zone = dns.zone.from_file(str(tmp_path / "signed"), "example.com.", relativize=False)
    (rrsig,) = zone.find_rdataset(zone.origin, "RRSIG", "MX")
    signed = dns.dnssec._make_rrsig_signature_data(zone.find_rrset(zone.origin, "MX"), rrsig)
    assert rrsig.signature == b"\3oob\0" + private.sign(signed)
    ds = dns.dnssec.make_ds(zone.origin, key, "SHA256")
    assert ds.digest.hex() in said.lower()
    assert (tmp_path / "signed.keys" / name).read_bytes() == file
    page = "".join((ROOT / "docs" / "research" / "out-of-band-format.md").read_text().split())
    vectors = [str(key), str(ds), str(rrsig), file.hex(), url.decode()]
    assert ["".join(it.split()) in page for it in vectors] == [True] * 5, vectors


def test_zones_are_signed_checked_and_forecast(refused, report, tmp_path):
    plan, urls = (
        "--plan=p256+oob:uov1s",
        ["--key-url=h3://a.example/k,2001:db8::1", "--key-url=ftp://b"],
    )
    made = report("zone", "keygen", "example.", plan, *urls, "--key-dir=.")["keys"]
    assert [len(key["urls"]) for key in made] == [0, 0, 2]
    signed = report("zone", "sign", EXAMPLE, "--key-dir=.", "-osigned")
    assert [key["ds"] for key in signed["keys"] if key["urls"]] == [made[2]["ds"]]
    assert report("zone", "verify", "signed", "--ds", made[2]["ds"])["chains_to_parent"]

    found = report("zone", "forecast", "signed", plan, "--plan=current", *urls, "--resolvers=2592")
    zone = dns.zone.from_file(str(tmp_path / "signed"), "example.", relativize=False)
    reply = dns.message.make_response(dns.message.make_query("example.", "DNSKEY", use_edns=0))
    reply.answer = [zone.find_rrset("example.", *it) for it in (["DNSKEY"], ["RRSIG", "DNSKEY"])]
    assert found["current_plan"] == "ecdsap256+oob:uov1s"
    for forecast in found["forecasts"]:
        assert forecast["dnskey_answers"][0]["bytes"] == len(reply.to_wire())
        assert forecast["key_fetches"]["per_second"] == pytest.approx(0.001)
        assert UOV_BYTES < 1000 * forecast["key_fetches"]["bytes_per_second"] < 1.2 * UOV_BYTES

    (key,) = (tmp_path / "signed.keys").iterdir()
    key.write_bytes(key.read_bytes()[::-1])
    assert key.name in report("zone", "verify", "signed", status=1)["problems"][0]["problem"]
    refused("serve", "signed", "--key-listen=http://127.0.0.1:0", says="is not the key")
    key.unlink()
    assert (
        report("zone", "verify", "signed", status=2, says="cannot_check")["outcome"]
        == "cannot_check"
    )


def test_the_forecast_of_fetches_equals_the_lab(lab, report):
    script = "for z in 0.alfa 1.bravo 2.alfa 0.alfa; do dig host1.zone$z; done >/dev/null; "
    lab(script, "--capture", "before.pcap")
    counters = lab(
        f"{script} curl -s --noproxy '*' 127.0.0.1:9153/metrics", "--key-transport=http1"
    )
    keys = report("analyze", "before.pcap", "--plan=oob:uov1s")["forecasts"][0]["key_fetches"]
    assert keys["fetches"] == 6 and not keys["is_upper_bound"]
    assert f"r_key_fetches_total {keys['fetches']}\n" in counters
    assert f"_key_bytes_total {keys['key_bytes']}\n" in counters
    assert keys["against_falcon"]["out_of_band"]["bytes"] > keys["bytes"]
    assert keys["against_falcon"]["better"] == "in_band", "each key is used for one answer"


def test_which_is_better_follows_from_the_forecasts_of_both(report):
    plans = [f"--plan={it}" for it in ("falcon512", "oob:p256", "oob:uov1s", "oob:mayo2")]
    falcon, *others = report("analyze", "--demo", *plans)["forecasts"]
    found = [it["key_fetches"]["against_falcon"] for it in others]
    assert [it["better"] for it in found] == ["out_of_band", "depends", "unknown"]
    replies = [
        sum(it[leg]["response_bytes"] for leg in ("upstream", "client"))
        for it in (falcon, others[1])
    ]
    assert found[1]["in_band"]["bytes"] == replies[0]
    keys = others[1]["key_fetches"]
    each = keys["bytes"] // keys["fetches"]
    assert found[1]["break_even_fetches"] == (replies[0] - replies[1]) // each


def test_a_servers_capture_gives_an_upper_bound(report, corpus):
    capture = corpus / "captures" / "root-server-nsd-2016-60s.pcapng.xz"
    (forecast,) = report("analyze", capture, "--plan=oob:uov1s")["forecasts"]
    keys = forecast["key_fetches"]
    assert keys["is_upper_bound"] and keys["fetches"] == keys["high"]["fetches"] > 0
    assert keys["cache_bytes"] is None


def test_the_experiment_delays_only_the_key_server(report, tmp_path):
    flags = ["--plan=oob:p256", "--key-transport=https,chunks", "--key-rtt=50", "--queries=1"]
    found = report("lab", "run", "out-of-band", *flags, "--html=report.html")
    assert [it["transport"] for it in found["results"]] == ["https", "chunks"]
    for result in found["results"]:
        # Each of three keys takes a round trip at least.
        assert result["key_bytes"] == 150_000 and result["cold"]["median_ms"] > 150
        assert result["within_budget"] == (result["cold"]["added_p95_ms"] <= 350)
    assert "<svg" in (tmp_path / "report.html").read_text()
