"""Runs a server with the manual's dnstap settings: dnstap_senders.py unbound|named|knot.

It binds port 53, so it runs inside `dnsgauge lab exec`. It prints what `watch` saw as JSON.
"""

import json
import sys
from contextlib import ExitStack
from pathlib import Path

import dns.message
import dns.query
from daemons import BINARY, ROOT, running
from manual import blocks
from watchers import Watch

HERE = Path.cwd()
ZONE = "example. 60 SOA ns.example. a. 1 1 1 1 60\nexample. 60 NS ns.example.\n"
ZONE += "*.example. 60 A 127.0.0.2\n"


def lookups(servers, software):
    """Five lookups at a server that has the manual's lines. The resolvers forward them."""
    snippets = (it.text for it in blocks(ROOT / "docs" / "watch.md"))
    (snippet,) = (it for it in snippets if it.startswith(f"# {software}.conf"))
    snippet = snippet.replace("/run/dnsgauge", str(HERE))
    config, command, ready = {
        "unbound": (
            'server:\ninterface: 127.0.0.3\nusername: ""\nchroot: ""\npidfile: ""\ndo-ip6: no\n'
            'directory: ""\nuse-syslog: no\ndo-not-query-localhost: no\nmodule-config: iterator\n'
            "remote-control:\ncontrol-enable: no\n"
            f"forward-zone:\nname: .\nforward-addr: 127.0.0.2\n{snippet}",
            "unbound -d -c conf",
            "start of service",
        ),
        "named": (
            f'options {{ directory "{HERE}"; pid-file none; session-keyfile none;\n'
            "listen-on { 127.0.0.1; }; listen-on-v6 { none; }; dnssec-validation no;\n"
            f"forward only; forwarders {{ 127.0.0.2; }};\n{snippet}}};\ncontrols {{ }};\n"
            'zone "." { type hint; file "hints"; };\n',
            "named -g -n 1 -c conf",
            "all zones loaded",
        ),
        "knot": (
            f"server:\n  listen: 127.0.0.3\n  rundir: {HERE}\ndatabase:\n  storage: {HERE}\n"
            f"log:\n  - target: stderr\n    any: info\n{snippet}"
            f"zone:\n  - domain: example\n    file: {HERE}/zone\n",
            "knotd -c conf",
            "server started",
        ),
    }[software]
    Path("conf").write_text(config)
    Path("zone").write_text(ZONE)
    Path("hints").write_text(". 60 NS ns.\nns. 60 A 127.0.0.2\n")
    watch = Watch("saved", "--dnstap=tap.sock")
    servers.callback(watch.process.kill)
    servers.enter_context(running([BINARY, "serve", "zone", "--listen=127.0.0.2"], HERE, "listen"))
    servers.enter_context(running(command.split(), HERE, ready))
    watch.until("has connected")
    address = "127.0.0.1" if software == "named" else "127.0.0.3"
    for number in range(5):
        query = dns.message.make_query(f"n{number}.example.", "A")
        assert dns.query.udp(query, address, 20).answer
    legs = {"upstream"} if software == "knot" else {"upstream", "client"}
    keys = {leg: f'exchanges{{plan="today",leg="{leg}"}}' for leg in legs}
    metrics = watch.wait_for(lambda it: all(it.get(key, 0) >= 5 for key in keys.values()))
    return {leg: metrics[key] for leg, key in keys.items()}


if __name__ == "__main__":
    with ExitStack() as stack:
        print(json.dumps(lookups(stack, sys.argv[1])))
