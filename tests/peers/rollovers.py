"""Plays rollovers by the steps that `zone rollover` prints, while three resolvers keep asking.

It binds port 53, so it runs inside `dnsgauge lab exec`. It takes the plays as JSON, runs them side
by side, and prints what it saw as JSON. Each play has a TLD of its own as its parent.
"""

import functools
import itertools
import json
import shutil
import socketserver
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import dns.exception
import dns.flags
import dns.message
import dns.query
from daemons import nsd, ours, running
from hierarchy import dnsgauge

ROOT, PARENT, CHILD = "127.1.0.1", "127.1.0.2", "127.1.0.3"
RESOLVERS = {"unbound": "127.1.1.1", "bind": "127.1.1.2", "dnsgauge": "127.1.1.3"}
DATA_TTL, DNSKEY_TTL, NEGATIVE_TTL = 4, 3, 2
# A change is served at once, so there are no delays. Resolvers count TTLs in
# whole seconds, and may keep a record for one more.
DELAYS = ["--propagation-delay=0", "--registration-delay=0", "--parent-propagation-delay=0"]
DELAYS += ["--margin=2"]


def delegation(origin, address, ttl=600):
    host = f"ns.{origin}".replace("..", ".")
    return f"{origin} {ttl} NS {host}\n{host} {ttl} A {address}\n"


@functools.cache
def signed(text, *keys):
    """The lines of a zone, signed with some key files."""
    folder = Path(f"keys-{threading.get_ident()}")
    folder.mkdir()
    for file in keys:
        for ending in (".key", ".private"):
            shutil.copy(file + ending, folder)
    (folder / "in").write_text(text)
    dnsgauge("zone", "sign", folder / "in", "--key-dir", folder, "-o", folder / "out")
    lines = (folder / "out").read_text().splitlines(keepends=True)
    shutil.rmtree(folder)
    return lines


def make_keys(origin, plan, folder):
    if plan == "unsigned":
        return []
    keys = dnsgauge("zone", "keygen", origin, "--plan", plan, "--key-dir", folder)["keys"]
    for key in keys:
        (file,) = Path(folder).glob(f"K*+{key['key_tag']:05}.key")
        key["path"] = str(file).removesuffix(".key")
    return keys


def ask(address, name, rtype, tcp=False):
    query = dns.message.make_query(name, rtype, want_dnssec=True, payload=1232)
    if tcp:
        return dns.query.tcp(query, address, timeout=10)
    return dns.query.udp_with_fallback(query, address, timeout=10)[0]


def switchboard(stack, address, server_for):
    """Passes each query on to the address that `server_for` gives for its TLD.

    Each version of a zone has an NSD of its own, because a reload would reset TCP connections.
    """

    def reply(wire, send):
        query = dns.message.from_wire(wire)
        server = server_for(query.question[0].name[-2].decode().lower())
        return send(query, server, timeout=10).wire

    class Udp(socketserver.BaseRequestHandler):
        def handle(self):
            wire, socket = self.request
            socket.sendto(reply(wire, dns.query.udp), self.client_address)

    class Tcp(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(ConnectionError):
                while length := self.rfile.read(2):
                    wire = reply(self.rfile.read(int.from_bytes(length)), dns.query.tcp)
                    self.wfile.write(len(wire).to_bytes(2) + wire)

    class TcpServer(socketserver.ThreadingTCPServer):
        request_queue_size = 256

    for kind, handler in [(socketserver.ThreadingUDPServer, Udp), (TcpServer, Tcp)]:
        server = stack.enter_context(kind((address, 53), handler))
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)


class Play:
    """A rollover from the plan `old` to `new`, without the wait after the step `hurried`."""

    def __init__(self, name, old, new, ds_ttl=5, hurried=None):
        self.parent, self.origin = f"{name}.", f"zone.{name}."
        self.ds_ttl, self.hurried = ds_ttl, hurried
        self.parent_keys = make_keys(self.parent, "csk=p256", f"{name}-parent")
        old_keys = make_keys(self.origin, old, f"{name}-old")
        today = [key["path"] for key in old_keys]
        data_signers = [key["path"] for key in old_keys if key["role"] != "ksk"]
        self.child_files, self.parent_files = [], []
        self.add_child_zone(today, data_signers)
        self.add_parent_zone(old_keys)
        # The versions that are served now.
        self.child_version = self.parent_version = 0
        flags = ["--plan", new, f"--ds-ttl={ds_ttl}", *DELAYS]
        self.schedule = dnsgauge("zone", "rollover", self.child_files[0], *flags)

        new_keys = make_keys(self.origin, old if new == "current" else new, f"{name}-new")
        keys = {
            key["name"]: next(
                it
                for it in (new_keys if key["change"] == "added" else old_keys)
                if (it["role"], it["algorithm"]) == (key["role"], key["algorithm"])
            )
            for key in self.schedule["keys"]
        }
        for step in self.schedule["steps"]:
            if step["kind"] == "change_ds":
                self.add_parent_zone(keys[name] for name in step["trusted"])
            elif step["kind"] != "done":
                uses = step["published"], step["signing"]
                self.add_child_zone(*([keys[name]["path"] for name in it] for it in uses))

    def add_child_zone(self, published, signing):
        text = f"$ORIGIN {self.origin}\n@ {DNSKEY_TTL} SOA ns a 1 1 1 1 {NEGATIVE_TTL}\n"
        text += delegation(self.origin, CHILD, DATA_TTL)
        text += f"www {DATA_TTL} A 192.0.2.1\n*.wild {NEGATIVE_TTL} A 192.0.2.2\n"
        lines = signed(text, *published) if published else [text]
        # A key that is alone signs everything, so each gives its signatures in a run of its own.
        lines = [it for it in lines if not is_data_signature(it)]
        for key in signing:
            lines += filter(is_data_signature, signed(text, key))
        self.child_files.append(Path(f"{self.origin}{len(self.child_files)}"))
        self.child_files[-1].write_text("".join(lines))

    def add_parent_zone(self, trusted):
        text = f"{self.parent} 600 SOA ns. a. 1 1 1 1 {self.ds_ttl}\n"
        text += delegation(self.parent, PARENT) + delegation(self.origin, CHILD, self.ds_ttl)
        text += "".join(with_ttl(key["ds"], self.ds_ttl) for key in trusted if key["ds"])
        self.parent_files.append(Path(f"{self.parent}{len(self.parent_files)}"))
        self.parent_files[-1].write_text("".join(signed(text, self.parent_keys[0]["path"])))

    def run(self):
        """What the resolvers answered, what the checks printed, and the real DNSKEY sizes."""
        is_over = threading.Event()
        before = run_checks(self.schedule["checks"])
        first = {name: self.outcomes(address, 0) for name, address in RESOLVERS.items()}
        with ThreadPoolExecutor(len(RESOLVERS)) as pool:
            seen = {
                name: pool.submit(self.keep_asking, it, is_over) for name, it in RESOLVERS.items()
            }
            try:
                steps = [self.take(step) for step in self.schedule["steps"]]
            finally:
                is_over.set()
        seen = {name: first[name] + it.result() for name, it in seen.items()}
        return {"schedule": self.schedule, "before": before, "steps": steps, "seen": seen}

    def take(self, step):
        if step["kind"] == "change_ds":
            self.parent_version += 1
        elif step["kind"] != "done":
            self.child_version += 1
        end = time.monotonic() + (0 if step["kind"] == self.hurried else step["wait_seconds"])
        keys = ask(CHILD, self.origin, "DNSKEY", tcp=True)
        # `dig` cannot look up the servers of a zone that is bogus.
        printed = [] if self.hurried else run_checks(step["checks"])
        # What is tested is that real caches expire in this time.
        time.sleep(max(0, end - time.monotonic()))
        return {"dnskey_bytes": len(keys.wire) if keys.answer else None, "printed": printed}

    def keep_asking(self, address, is_over):
        seen = []
        for number in itertools.count(1):
            is_last = is_over.wait(0.4)
            seen += self.outcomes(address, number)
            if is_last:
                return seen

    def outcomes(self, address, number):
        """Asks for a name that may be cached, and for two that are new."""
        found = []
        for label, expected in [("www", 0), (f"n{number}.wild", 0), (f"n{number}", 3)]:
            outcome = "TIMEOUT"
            with suppress(dns.exception.Timeout):
                reply = ask(address, f"{label}.{self.origin}", "A")
                outcome = "secure" if reply.flags & dns.flags.AD else "insecure"
                outcome = outcome if reply.rcode() == expected else reply.rcode().name
            found.append(outcome)
        return found


def is_data_signature(line):
    return "\tRRSIG\t" in line and "\tRRSIG\tDNSKEY " not in line


def with_ttl(ds, ttl):
    return f"{ds.split()[0]} {ttl} DS {ds.split('DS', 1)[1]}\n"


def run_checks(checks):
    return [subprocess.check_output(["sh", "-c", it["command"]], text=True) for it in checks]


def start_resolvers(stack, anchor):
    Path("anchor").write_text(anchor)
    Path("hints").write_text(delegation(".", ROOT))
    Path("unbound.conf").write_text(
        f"server:\ninterface: {RESOLVERS['unbound']}\ndo-ip6: no\n"
        'username: ""\nchroot: ""\ndirectory: ""\npidfile: ""\nuse-syslog: no\nlogfile: ""\n'
        "root-hints: hints\ntrust-anchor-file: anchor\ntrust-anchor-signaling: no\n"
        'do-not-query-localhost: no\nmodule-config: "validator iterator"\ndiscard-timeout: 0\n'
        "remote-control:\ncontrol-enable: no\n"
    )
    *fields, digest = anchor.split()[3:]
    Path("named.conf").write_text(
        f'options {{ directory "{Path.cwd()}"; pid-file none; session-keyfile none;\n'
        f"listen-on {{ {RESOLVERS['bind']}; }}; listen-on-v6 {{ none; }};\n"
        "allow-recursion { any; }; dnssec-validation yes; trust-anchor-telemetry no;\n"
        'empty-zones-enable no; };\ncontrols { };\nzone "." { type hint; file "hints"; };\n'
        f'trust-anchors {{ . static-ds {" ".join(fields)} "{digest}"; }};\n'
    )
    # BIND listens only on addresses that an interface has.
    subprocess.run(["ip", "address", "add", RESOLVERS["bind"], "dev", "lo"], check=True)
    flags = ["--root-hints", "hints", "--trust-anchor", "anchor"]
    for resolver in (
        running(["unbound", "-d", "-c", "unbound.conf"], ".", "start of"),
        running(["named", "-g", "-n1", "-c", Path.cwd() / "named.conf"], ".", "all zones loaded"),
        ours(".", "resolve", *flags, address=f"{RESOLVERS['dnsgauge']}:53"),
    ):
        # A resolver that logs each bogus answer would otherwise fill the pipe, and stop.
        threading.Thread(target=stack.enter_context(resolver).stderr.read, daemon=True).start()
    # The checks' `dig` asks the system's resolver. The lab has mounts of its own.
    Path("resolv.conf").write_text(f"nameserver {RESOLVERS['dnsgauge']}\n")
    subprocess.run(["mount", "--bind", "resolv.conf", "/etc/resolv.conf"], check=True)


def serve_versions(stack, network, files):
    """Serves version N of each zone at the network's address N."""
    for version in range(max(map(len, files.values()))):
        zones = {origin: it[version] for origin, it in files.items() if version < len(it)}
        stack.enter_context(nsd(Path.cwd(), zones, f"{network}.{version}", 53))


def main(wanted):
    with ThreadPoolExecutor(len(wanted)) as pool, ExitStack() as stack:
        plays = list(pool.map(lambda name: Play(name, **wanted[name]), wanted))
        (key,) = make_keys(".", "csk=p256", "root")
        root = ". 600 SOA ns. a. 1 1 1 1 600\n" + delegation(".", ROOT)
        for play in plays:
            root += delegation(play.parent, PARENT) + with_ttl(play.parent_keys[0]["ds"], 600)
        Path("root.zone").write_text("".join(signed(root, key["path"])))
        stack.enter_context(nsd(Path.cwd(), {".": "root.zone"}, ROOT, 53))
        serve_versions(stack, "127.1.2", {it.parent: it.parent_files for it in plays})
        serve_versions(stack, "127.1.3", {it.origin: it.child_files for it in plays})
        by_tld = dict(zip(wanted, plays, strict=True))
        switchboard(stack, PARENT, lambda tld: f"127.1.2.{by_tld[tld].parent_version}")
        switchboard(stack, CHILD, lambda tld: f"127.1.3.{by_tld[tld].child_version}")
        start_resolvers(stack, with_ttl(key["ds"], 600))
        print(json.dumps(dict(zip(wanted, pool.map(Play.run, plays), strict=True))))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
