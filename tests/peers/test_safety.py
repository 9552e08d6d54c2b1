"""What `safety.validated_by` says, against the released resolvers themselves."""

import re

from daemons import EXAMPLE
from matrices import matrix

RESOLVERS = {
    "unbound": "Unbound",
    "bind": "BIND",
    "knot": "Knot Resolver",
    "pdns": "PowerDNS Recursor",
}
PLANS = [
    *["rsasha1", "rsasha1-nsec3", "rsa2048", "rsasha512", "p256", "p384", "ed25519", "ed448"],
    *["mldsa44", "falcon512", "oob:mldsa44", "p256+mldsa44", "p256+falcon512"],
    *["ksk=mldsa44,zsk=p256", "ksk=p256,zsk=mldsa44", "ksk=rsa2048,zsk=p256"],
]


@matrix(resolver=list(RESOLVERS), plan=PLANS)
def test_a_resolver_does_what_the_facts_say(run, report, lab, resolver, plan):
    forecast = report("zone", "forecast", EXAMPLE, "--plan", plan)["forecasts"][0]
    safety = forecast["safety"]
    # The lab keeps the keys of a zone that is signed, and signs the zones above it with its plan.
    run("dnsgauge", "zone", "sign", EXAMPLE, "--plan", plan, "-o", "zone")
    flags = ["--zone", "zone", "--resolver", resolver, "--plan", "p256"]
    output = lab("dig @$DNSGAUGE_RESOLVER +dnssec example. SOA", *flags)
    is_authenticated = "ad" in re.findall(r";; flags: ([a-z ]*)", output)[0].split()
    assert is_authenticated == (RESOLVERS[resolver] in safety["validated_by"]), output
    assert ("SERVFAIL" in output) == ("SERVFAIL" in safety["note"]), output
