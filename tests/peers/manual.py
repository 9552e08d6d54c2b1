"""Runs the `sh` blocks of one page of the manual in the current folder: manual.py PAGE.

The examples have fixed addresses and ports, so this needs a network namespace of its own. It
prints what each block wrote, as JSON.
"""

import json
import os
import re
import shlex
import ssl
import subprocess
import sys
import urllib.request
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from daemons import BINARY, ROOT, running

# These install software, or need a real network or a cluster.
NOT_RUN = r"(sudo )?(cargo|rustup|make|git|apt|apt-get|pipx|tcpdump|spark-submit|scripts/\S+)\b"
SERVER = r"dnsgauge (serve|resolve|watch|probe serve) "
# Where the manual has a path or an interface of a real machine.
STAND_INS = {r"(?<=[ =])/(var|run)/": r"./\1/", r"\beth0\b": "lo"}
# Flags that cut measurements short. They go on the end of a command that does not have them.
SHORTENED = {
    "dnsgauge lab run replay": ["--repeats=1"],
    "dnsgauge lab run out-of-band": ["--queries=1", "--key-rtt=10", "--plan=oob:p256"],
    "dnsgauge lab run compare": ["--repeats=1", "--hosts=100", "--rtt=5", "--plan=sk"],
    "dnsgauge lab run support": ["--queries=1"],
    "dnsgauge lab run (?!replay|out-of|compare|support)": ["--repeats=1", "--queries=200"],
    "dnsgauge bench (?!.*--import)": ["--runs=1", "--seconds=0.01"],
}

DEMO, ZONE = "assets/demo.pcap.zst", "tests/data/example.zone"
ROOT_ZONE = r"printf '. 60 SOA ns. a. 1 1 1 1 60\n. 60 NS ns.\nns. 60 A 127.0.0.1\n'"
QUERY_LOG = "Jan  1 00:00:01 dnsmasq[1]: query[A] www.example from 192.0.2.1"
SIGNER_LOG = (
    "Jan  1 00:00:09 ods-signerd: [STATS] example 1 RR[count=9000 time=1(sec)] "
    "NSEC3[count=900 time=0(sec)] RRSIG[new=4000 reused=0 time=4(sec) avg=1000(sig/sec)] "
    "TOTAL[time=6(sec)]"
)
# The files that the manual takes for granted, each with the command that makes it.
INPUTS = {
    "dns.pcap": f"zstd -dc {DEMO} >dns.pcap",
    "dns.pcap.zst": f"cp {DEMO} dns.pcap.zst",
    "resolver.dnstap.gz": "xz -dc tests/data/*.dnstap.xz | gzip -1 >resolver.dnstap.gz",
    "dns.cdns.xz": "xz <tests/data/demo.cdns >dns.cdns.xz",
    "example.zone": f"cp {ZONE} example.zone",
    "example.signed": f"dnsgauge zone sign {ZONE} --plan p256 -o example.signed",
    "other.signed": f"{ROOT_ZONE} | dnsgauge zone sign - --plan p256 -o other.signed",
    "root.hints": f"{ROOT_ZONE} >root.hints",
    "root.ds": f"{ROOT_ZONE} | dnsgauge zone sign - --plan p256 -o root.signed >root.ds",
    "monday.profile": "cp tests/data/formats/2/profile monday.profile",
    "tuesday.profile": "cp tests/data/small.profile tuesday.profile",
    "site-a/": f"mkdir site-a; cp {DEMO} site-a",
    "sites/": f"mkdir sites; cp {DEMO} tests/data/demo.cdns sites",
    "/var/captures": f"mkdir -p var/captures; cp {DEMO} var/captures",
    "/var/lib/dnsgauge": "mkdir -p var/lib; cp -r tests/data/cases/watch-profiles var/lib/dnsgauge",
    "/run/dnsgauge": "mkdir -p run/dnsgauge",
    "valops.txt": "cp tests/data/runs/resolvers/unbound-p256/verifications.csv valops.txt",
    "unbound.conf": r"printf 'server:\n  outgoing-num-tcp: 100\n' >unbound.conf",
    "pihole.log": f"echo '{QUERY_LOG}' >pihole.log",
    "signer.log": f"echo '{SIGNER_LOG}' >signer.log",
    "speed.txt": "cp crates/signing/tests/speed/1.1.1.txt speed.txt",
    "probe.log": "cp tests/data/formats/1/probe.log probe.log",
    "ip2asn-combined.tsv.gz": r"printf '198.18.0.0\t198.19.255.255\t64500\tNL\tLab\n'"
    " | gzip >ip2asn-combined.tsv.gz",
    "chain.pem": "openssl req -x509 -newkey ed25519 -nodes -subj /CN=a"
    " -keyout key.pem -out chain.pem",
    "192.0.2.1": "ip address add 192.0.2.1/32 dev lo",
}


@dataclass
class Block:
    """A fenced block. `output` is the `text` block that follows it directly."""

    language: str
    text: str
    output: str


def blocks(page):
    pattern = r"(?ms)^```(\w*)\n(.*?)^```\n(?=\n*```text\n(.*?)^```|)"
    return [Block(*it) for it in re.findall(pattern, page.read_text())]


def commands(script):
    """Splits a script into its commands, each with any further lines that it needs."""
    command = ""
    for line in script.replace("\\\n", "").splitlines(keepends=True):
        command += line
        syntax = subprocess.run(["bash", "-n"], input=command, capture_output=True, text=True)
        if not syntax.returncode and not syntax.stderr:
            yield command
            command = ""
    assert not command, f"this command has no end: {command}"


def adapted(command):
    for pattern, stand_in in STAND_INS.items():
        command = re.sub(pattern, stand_in, command)
    for start, flags in SHORTENED.items():
        if re.match(start, command):
            flags = [it for it in flags if it.split("=")[0] not in command]
            return shlex.join(shlex.split(command, comments=True) + flags)
    return command


def shell(script):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], text=True, **streams)
    assert done.returncode == 0, f"{script}\n{done.stdout}"
    return done.stdout


class Session:
    """Runs commands as a reader would, who leaves each server running in a terminal."""

    def __init__(self, stack):
        self.stack, self.servers = stack, {}

    def run(self, command):
        if re.match(NOT_RUN, command):
            check_without_running(command)
            return ""
        command = adapted(command.removeprefix("sudo "))
        if not re.match(SERVER, command) or "--duration" in command:
            return shell(command)
        words = shlex.split(command, comments=True)
        address = re.search(r"--(?:listen|dnstap|interface)[ =](\S+)|$", command)[1]
        if earlier := self.servers.get(address):
            earlier.terminate()
            earlier.wait(30)
        self.servers[address] = self.stack.enter_context(running(words, ".", "listening"))
        return "".join(self.servers[address].said)


def check_without_running(command):
    program, *arguments = shlex.split(command, comments=True)
    if program == "make":
        targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text())
        assert all(it in targets for it in arguments if "=" not in it), command
    for word in (program, *arguments):
        if re.match("(scripts|spark|examples)/", word):
            assert (ROOT / word).exists(), command


def check_published_key():
    """Fetches the key from the server that the page on out-of-band keys has started."""
    (key,) = (it for it in Path("example.signed.keys").iterdir() if not it.suffix)
    context = ssl.create_default_context(cafile="chain.pem")
    context.check_hostname = False
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    url = f"https://127.0.0.1:8443/{key.name}"
    assert urllib.request.build_opener(*handlers).open(url, timeout=20).read() == key.read_bytes()


def prepare(page):
    """Makes the inputs that the page's commands name."""
    shell("ip link set lo up")
    for folder in ("assets", "crates", "examples", "tests"):
        Path(folder).symlink_to(ROOT / folder)
    script = "".join(it.text for it in blocks(page) if it.language == "sh")
    for name, command in INPUTS.items():
        if name in script:
            shell(command)
    if "mine.toml" in script:
        Path("mine.toml").write_text(next(it.text for it in blocks(page) if it.language == "toml"))


def main(page):
    os.environ["PATH"] = f"{BINARY.parent}:{os.environ['PATH']}:/usr/sbin"
    prepare(page)
    with ExitStack() as stack:
        session = Session(stack)
        scripts = [it.text for it in blocks(page) if it.language == "sh"]
        print(json.dumps(["".join(map(session.run, commands(it))) for it in scripts]))
        if page.name == "out-of-band.md":
            check_published_key()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
