"""What `safety.validated_by` says, against the released resolvers themselves."""

import json
import sys
from pathlib import Path

from daemons import EXAMPLE

PLANS = [
    *["rsasha1", "rsasha1-nsec3", "rsa1024", "rsasha512", "p256", "p384", "ed25519", "ed448"],
    *["unsigned", "mldsa44", "falcon512", "oob:mldsa44"],
    *["p256+mldsa44", "p256+falcon512", "p256+oob:mldsa44"],
    *["ksk=mldsa44,zsk=p256", "ksk=p256,zsk=mldsa44", "ksk=rsa2048,zsk=p256"],
]


def test_resolvers_do_what_the_facts_say(run, report):
    script = Path(__file__).with_name("validators.py")
    found = json.loads(run("dnsgauge", "lab", "exec", "--", sys.executable, "-B", script, *PLANS))
    forecasts = report("zone", "forecast", EXAMPLE, *[f"--plan={it}" for it in PLANS])["forecasts"]
    for plan, forecast in zip(PLANS, forecasts, strict=True):
        safety = forecast["safety"]
        otherwise = "SERVFAIL" if "SERVFAIL for such a zone" in safety["note"] else "insecure"
        expected = {it: "secure" if it in safety["validated_by"] else otherwise for it in found[plan]}
        assert len(expected) == 4 and found[plan] == expected, plan
