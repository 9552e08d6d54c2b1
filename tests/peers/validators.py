"""What the four released resolvers make of a zone under each plan, below a root that uses P-256.

It binds port 53, so it runs inside `dnsgauge lab exec`. It prints what it found as JSON.
"""

import collections
import json
import sys
from contextlib import ExitStack
from pathlib import Path

import dns.flags
import dns.message
import dns.query
import dns.rcode
from daemons import nsd, running
from hierarchy import LEAF, ROOT, zone


def resolvers(ds: str) -> dict[str, tuple[str, str, str]]:
    """The command, the configuration and the first log line of each, on ports from 5301."""
    fields, digest = ds.rsplit(" ", 1)
    return {
        "Unbound": (
            "unbound -d -c",
            'server:\ninterface: 127.0.0.1@5301\ndo-ip6: no\nusername: ""\nchroot: ""\n'
            'directory: ""\npidfile: ""\nuse-syslog: no\nroot-hints: hints\n'
            f'trust-anchor: ". DS {ds}"\ntrust-anchor-signaling: no\ndo-not-query-localhost: no\n'
            'module-config: "validator iterator"\nremote-control:\ncontrol-enable: no\n',
            "start of",
        ),
        "BIND": (
            "named -g -4 -n 1 -c",
            "options { listen-on port 5302 { 127.0.0.1; }; dnssec-validation yes; pid-file none;\n"
            "session-keyfile none; trust-anchor-telemetry no; };\ncontrols { };\n"
            f'trust-anchors {{ . static-ds {fields} "{digest}"; }};\n'
            'zone "." { type hint; file "hints"; };\n',
            "all zones loaded",
        ),
        "Knot Resolver": (
            "kresd -n -c",
            "log_target('stderr')\nnet.ipv6 = false\nnet.listen('127.0.0.1', 5303)\n"
            "trust_anchors.remove('.')\nmodules.unload('ta_update')\n"
            "modules.unload('ta_signal_query')\nmodules.load('hints')\nhints.root_file('hints')\n"
            f"option('ALLOW_LOCAL', true)\ntrust_anchors.add('. DS {ds}')\n"
            "io.stderr:write('configured\\n')\n",
            "configured",
        ),
        "PowerDNS Recursor": (
            "pdns_recursor --config-dir=. --local-address=127.0.0.1 --local-port=5304 --threads=1 "
            "--hint-file=hints --dnssec=validate --dont-query= --security-poll-suffix= "
            "--socket-dir=. --write-pid=no --disable-syslog=yes --lua-config-file=",
            f"clearTA()\naddTA('.', '{ds}')\n",
            "Listening for TCP",
        ),
    }


def outcome(port: int, name: str) -> str:
    query = dns.message.make_query(name, "A", want_dnssec=True)
    response = dns.query.udp_with_fallback(query, "127.0.0.1", port=port, timeout=30)[0]
    if response.rcode() != dns.rcode.NOERROR:
        return dns.rcode.to_text(response.rcode())
    return "secure" if response.flags & dns.flags.AD else "insecure"


def main(plans: list[str]) -> None:
    served: dict[str, dict[str, Path]] = collections.defaultdict(dict)
    cuts = [zone(served, f"z{at}.", LEAF, "www A 192.0.2.1\n", it) for at, it in enumerate(plans)]
    anchor = zone(served, ".", ROOT, "".join(cuts)).splitlines()[-1]
    Path("hints").write_text(f". 600 NS ns0.\nns0. 600 A {ROOT}\n")
    found: dict[str, dict[str, str]] = collections.defaultdict(dict)
    with ExitStack() as stack:
        for address, zones in served.items():
            stack.enter_context(nsd(Path.cwd(), zones, address, 53))
        programs = resolvers(" ".join(anchor.split()[-4:])).items()
        for port, (name, (command, configuration, ready)) in enumerate(programs, 5301):
            Path(f"{port}.conf").write_text(configuration)
            arguments = f"{command} {port}.conf".replace("file= ", "file=").split()
            with running(arguments, ".", ready):
                for at, plan in enumerate(plans):
                    found[plan][name] = outcome(port, f"www.z{at}.")
    print(json.dumps(found))


if __name__ == "__main__":
    main(sys.argv[1:])
