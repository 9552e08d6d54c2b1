"""Draws what happens as signatures grow: size_sweep.py FIGURE.pdf [CAPTURE...]

Without a capture it uses the built-in lab traffic. It needs pandas and Matplotlib.
"""

import sys

import matplotlib.pyplot as plt
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

import dnsgauge

SHADES = {"ok": "#dff0df", "caution": "#fdf0c8", "critical": "#fbe6e3", "unknown": "#eeeeee"}
OWN_BYTES = 2420  # Of an ML-DSA-44 signature (FIPS 204).

if len(sys.argv) < 2:
    sys.exit(__doc__)
output, *captures = sys.argv[1:]
result = dnsgauge.analyze(captures or dnsgauge.read_demo(), plans="mldsa44", sweep="signature")
points, turns = result.sweep_to_pandas(), result.to_dict()["sweep"]["turns"]
sizes = points["value"]

plt.rcParams.update({"font.size": 9, "pdf.fonttype": 42, "lines.linewidth": 1.2})
figure, (top, bottom) = plt.subplots(2, sharex=True, figsize=(6, 4.4), layout="constrained")

top.plot(sizes, points["upstream.tcp_fallback_share"], "k.-", clip_on=False)
top.set(ylabel="Upstream exchanges\nthat fall back to TCP", ylim=(0, 1.05))
top.yaxis.set_major_formatter(PercentFormatter(1))
top.annotate(" ML-DSA-44", (OWN_BYTES, 0.05))

bottom.plot(sizes, points["breaks_at_growth"], "k.-", clip_on=False)
bottom.axhline(1, color="0.35", linestyle="--", linewidth=0.8)
bottom.annotate("today's traffic ", (sizes.max(), 1), ha="right", va="bottom")
bottom.set_yscale("log", base=2)
bottom.margins(y=0.1)
bottom.set(ylabel="Traffic at which the\nfirst limit is met")
bottom.yaxis.set(major_formatter=StrMethodFormatter("{x:g}×"), minor_formatter=NullFormatter())
bottom.set_xscale("log", base=2)
bottom.set(xlabel="Signature size in bytes, with the keys and CPU costs of ML-DSA-44")
bottom.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))

# Each verdict is shaded from the size at which the forecast turns to it.
starts = [sizes.min(), *(turn["value"] for turn in turns)]
verdicts = [points["verdict"][0], *(turn["verdict"] for turn in turns)]
for axes in (top, bottom):
    for start, end, verdict in zip(starts, [*starts[1:], sizes.max()], verdicts):
        label = f"{verdict} from {start:,.0f} bytes"
        axes.axvspan(start, end, color=SHADES[verdict], linewidth=0, label=label, zorder=0)
    axes.axvline(OWN_BYTES, color="0.35", linestyle=":", linewidth=0.8)
    axes.set_xlim(sizes.min(), sizes.max())
    axes.grid(axis="y", color="white")
figure.legend(*top.get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False)
figure.savefig(output, dpi=200)
