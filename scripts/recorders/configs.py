"""Configures real DNS software in the current folder. Each function returns the command to run.

Everything has a private root and no telemetry, and otherwise keeps its built-in defaults.
"""

from pathlib import Path

from hierarchy import ROOT_ADDRESS
from recording import run

SOFTWARE_OF_RESOLVERS = ["unbound", "bind", "knot", "pdns"]
SOFTWARE_OF_SERVERS = ["nsd", "knot", "bind", "pdns"]
BIND_OPTIONS = """pid-file none; session-keyfile none; listen-on-v6 { none; };
    trust-anchor-telemetry no; notify no;"""
BIND_REST = 'controls { }; zone "." { type hint; file "hints"; };'


def write_hints(address: str) -> None:
    Path("hints").write_text(f". 86400 IN NS a.root.alfa.\na.root.alfa. 86400 IN A {address}\n")


def resolver(
    software: str,
    address: str,
    ds: str,
    extra: str = "",
    edns_size: int | None = None,
    forwarder: str | None = None,
) -> list[str]:
    """`edns_size` is the buffer size of the resolver's own queries."""
    here, file = Path.cwd(), "recursor.conf" if software == "pdns" else f"{address}.conf"
    tag, algorithm, _, digest = ds.split()
    write_hints(ROOT_ADDRESS)
    if software == "unbound":
        extra += f"\nedns-buffer-size: {edns_size}" * bool(edns_size)
        extra += f'\nforward-zone:\nname: "."\nforward-addr: {forwarder}' * bool(forwarder)
        command = f"unbound -d -c {file}"
        text = f"""server:
            interface: {address}
            outgoing-interface: {address}
            do-ip6: no
            username: ""
            chroot: ""
            directory: "{here}"
            pidfile: ""
            use-syslog: no
            root-hints: hints
            trust-anchor: ". DS {ds}"
            trust-anchor-signaling: no
            module-config: "validator iterator"
            access-control: 198.18.0.0/15 allow
            {extra}
            remote-control:
            control-enable: no"""
    elif software == "bind":
        extra += f" edns-udp-size {edns_size};" * bool(edns_size)
        extra += f" forward only; forwarders {{ {forwarder}; }};" * bool(forwarder)
        command = f"named -g -4 -n 1 -c {file}"
        text = f"""options {{ directory "{here}"; {BIND_OPTIONS} listen-on {{ {address}; }};
            query-source address {address}; allow-recursion {{ 198.18.0.0/15; }};
            dnssec-validation yes; {extra} }};
            trust-anchors {{ . static-ds {tag} {algorithm} 2 "{digest}"; }}; {BIND_REST}"""
    elif software == "knot":
        extra += f"\nnet.bufsize(1232, {edns_size})" * bool(edns_size)
        extra += f"\npolicy.add(policy.all(policy.FORWARD('{forwarder}')))" * bool(forwarder)
        command = f"kresd -n -c {file} ."
        text = f"""log_target('stderr'); net.ipv6 = false
            net.listen('{address}'); net.outgoing_v4('{address}')
            trust_anchors.remove('.'); trust_anchors.add('. DS {ds}')
            modules.unload('ta_update'); modules.unload('ta_signal_query')
            cache.open(50 * MB, 'lmdb://{here}/cache'); option('ALLOW_LOCAL', true)
            modules.load('hints'); hints.root_file('hints'); {extra}"""
    else:
        extra += f"\nedns-outgoing-bufsize={edns_size}" * bool(edns_size)
        extra += f"\nforward-zones-recurse=.={forwarder}" * bool(forwarder)
        Path("anchor.lua").write_text(f"clearTA()\naddTA('.', '{ds}')\n")
        command = "pdns_recursor --config-dir=."
        lines = [f"local-address={address}", f"query-local-address={address}", "hint-file=hints"]
        lines += ["lua-config-file=anchor.lua", "dnssec=validate", "dont-query=", "threads=1"]
        lines += ["security-poll-suffix=", f"socket-dir={here}", "disable-syslog=yes", "quiet=yes"]
        text = "\n".join([*lines, "allow-from=198.18.0.0/15", extra])
    Path(file).write_text(text + "\n")
    return command.split()


def nsd(name: str, addresses: list[str], files: dict[str, str], extra: str) -> list[str]:
    """`extra` must set the rate limit, which is on by default."""
    lines = ["server:", *(f"ip-address: {it}" for it in addresses), "do-ip6: no"]
    lines += [f'{it}: ""' for it in ("username", "database", "pidfile", "xfrdfile")]
    lines += [f'{it}: "{Path.cwd()}"' for it in ("zonesdir", "xfrdir")]
    lines += [f"zonelistfile: {name}.list", "ip-freebind: yes", "rrl-whitelist-ratelimit: 0", extra]
    lines += ["remote-control:", "control-enable: no"]
    lines += [f'zone:\nname: "{origin}"\nzonefile: "{file}"' for origin, file in files.items()]
    Path(f"{name}.conf").write_text("\n".join(lines) + "\n")
    return ["nsd", "-d", "-c", f"{name}.conf"]


def server(
    software: str, address: str, files: dict[str, str], rate_limit: int, extra: str
) -> list[str]:
    """The first zone has NSEC3. Over `rate_limit` responses a second, every second is truncated."""
    if software == "nsd":
        return nsd("server", [address], files, f"rrl-ratelimit: {rate_limit}\n{extra}")
    here = Path.cwd()
    zones = "".join(f'zone "{it}" {{ type master; file "{here / files[it]}"; }};\n' for it in files)
    if software == "bind":
        write_hints(address)
        extra += f" rate-limit {{ responses-per-second {rate_limit}; slip 2; }};" * bool(rate_limit)
        options = f'directory "{here}"; {BIND_OPTIONS} listen-on {{ {address}; }}; recursion no;'
        text = f"options {{ {options} dnssec-validation no; {extra} }}; {BIND_REST}\n{zones}"
        Path("server.conf").write_text(text)
        return ["named", "-g", "-4", "-n", "1", "-c", "server.conf"]
    if software == "knot":
        lines = ["server:", f"  listen: {address}", f"  rundir: {here}", f"  {extra}"]
        lines += [f"  {it}-workers: 1" for it in ("udp", "tcp", "background")]
        lines += ["database:", f"  storage: {here}"]
        lines += [f"mod-rrl:\n  - id: r\n    rate-limit: {rate_limit}\n    slip: 2"] * bool(
            rate_limit
        )
        lines += [
            "template:",
            "  - id: default",
            "    zonefile-sync: -1",
            "    journal-content: none",
        ]
        lines += ["    global-module: mod-rrl/r"] * bool(rate_limit) + ["zone:"]
        lines += [f"  - domain: {it}\n    file: {here / files[it]}" for it in files]
        Path("server.conf").write_text("\n".join(lines) + "\n")
        return ["knotd", "-c", "server.conf"]
    Path("zones.conf").write_text(zones)
    lines = ["launch=bind", f"bind-config={here}/zones.conf", f"bind-dnssec-db={here}/keys.db"]
    lines += [f"local-address={address}", "security-poll-suffix=", f"socket-dir={here}"]
    lines += ["disable-syslog=yes", "distributor-threads=1", extra]
    Path("pdns.conf").write_text("\n".join(lines) + "\n")
    run("pdnsutil", "--config-dir=.", "create-bind-db", "keys.db")
    for origin in files:
        run("pdnsutil", "--config-dir=.", "set-presigned", origin)
    run("pdnsutil", "--config-dir=.", "set-nsec3", next(iter(files)), "1 1 0 -")
    return ["pdns_server", "--config-dir=."]
