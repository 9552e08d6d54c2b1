"""Runs inside the lab: each scenario starts `watch`, makes traffic, and prints what it did."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import urllib.request

import dns.message
import dns.query
from daemons import BINARY


class Watch:
    def __init__(self, name, *flags, ready="listening"):
        command = [BINARY, "watch", *flags, "--interval=0.3", "--window=1000", f"--save={name}"]
        command += ["--plan=mldsa44", "--metrics=127.0.0.1:0", "--format=json"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = subprocess.Popen(command, text=True, **pipes)
        self.url = self.until("metrics: ").split()[1]
        self.until(ready)

    def until(self, text):
        return next(line for line in self.process.stdout if text in line)

    def metrics(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        page = opener.open(self.url, timeout=10).read().decode()
        return {key: float(it) for key, it in re.findall(r"(?m)^dnsgauge_(\S+) (\S+)$", page)}

    def wait_for(self, is_done):
        """Every interval prints something, so this needs no sleep."""
        for _ in zip(range(400), self.process.stdout, strict=False):
            if is_done(metrics := self.metrics()):
                return metrics
        raise AssertionError(metrics)


def resolve():
    """Both sources see the same look-ups. One is then killed, and the other is stopped."""
    path = f"{os.environ['DNSGAUGE_LAB']}/dnstap.sock"
    logged = Watch("dnstap", "--dnstap", path, ready="has connected")
    captured = Watch("interface", "--interface=any")
    sizes = []
    for label in ["www", "host0", "host1", *(f"no{it}" for it in range(7))]:
        for zone in ["zone0.alfa.", "zone1.bravo."] * 2:
            query = dns.message.make_query(f"{label}.{zone}", "A", want_dnssec=True, payload=4096)
            ask = dns.query.tcp if label != "www" else dns.query.udp
            sizes.append(len(ask(query, os.environ["DNSGAUGE_RESOLVER"], 10).wire))
    key = 'exchanges{plan="today",leg="client"}'
    seen = logged.wait_for(lambda it: it.get(key) == len(sizes))["watch_intervals_total"]
    # Verifications follow by two seconds.
    metrics = [
        it.wait_for(lambda it: it["watch_intervals_total"] > seen + 8) for it in (logged, captured)
    ]
    logged.process.kill()
    captured.process.terminate()
    assert captured.process.communicate() and captured.process.returncode == 0
    # The socket that the kill left is replaced.
    Watch("again", "--dnstap", path)
    return {"sizes": sizes, "metrics": metrics}


def udp(address, port):
    end = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM)
    end.bind((address, port))
    return end


def flood():
    """More datagrams come than the kernel keeps for a reader that is stopped. Half are not DNS."""
    watch, sent = Watch("interface", "--interface=lo"), 0
    reply = dns.message.make_response(dns.message.make_query("a.", "A")).to_wire() + bytes(1400)
    with udp("::1", 53) as end, udp("127.0.0.9", 54) as other:

        def send():
            nonlocal sent
            sent += bool(end.sendto(reply, end.getsockname()))

        def has_all(metrics):
            if metrics["watch_dropped_total"] == 0:
                # The kernel tells of its drops with the next packet.
                send()
            return metrics["watch_dropped_total"] + metrics["watch_responses_total"] >= sent

        watch.process.send_signal(signal.SIGSTOP)
        for _ in range(40_000):
            send()
            other.sendto(reply, other.getsockname())
        watch.process.send_signal(signal.SIGCONT)
        return {"metrics": watch.wait_for(has_all), "sent": sent}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
