"""Reading what a lab printed."""

import re

DIG = "dig @$DNSGAUGE_RESOLVER $DNSGAUGE_NAME"


def outcomes(text):
    found = re.findall(r"status: (\w+).*\n;; flags: ([\w ]+);", text)
    return [(status, "ad" in flags.split()) for status, flags in found]


def results(report):
    return {(it["plan"], it["quantity"]): it for it in report["results"]}
