"""Shares the cases of a test between `make test` and `make test-full`."""

from itertools import combinations, product

import pytest


def matrix(**axes):
    """Parametrises a test with every combination of the axes' values.

    `make test` runs a few, in which every value meets every value of each other axis. Of two axes
    that would be all combinations, so there it runs each value once. The rest are marked `full`.
    """
    cases = list(product(*(range(len(values)) for values in axes.values())))
    quick = covering(cases, 2 if len(axes) > 2 else 1)
    parameters = []
    for case in cases:
        values = [axis[at] for axis, at in zip(axes.values(), case, strict=True)]
        marks = [] if case in quick else [pytest.mark.full]
        parameters.append(pytest.param(*values, marks=marks, id="-".join(map(label, values))))
    return pytest.mark.parametrize(list(axes), parameters)


def full(*values):
    """One case of `parametrize` that only `make test-full` runs."""
    return pytest.param(*values, marks=pytest.mark.full)


def covering(cases, size):
    """Greedily picks cases until each group of `size` values is in one of them."""
    groups = {case: set(combinations(enumerate(case), size)) for case in cases}
    missing, picked = set().union(*groups.values()), set()
    while missing:
        best = max(cases, key=lambda case: len(groups[case] & missing))
        picked.add(best)
        missing -= groups[best]
    return picked


def label(value):
    if isinstance(value, list | tuple):
        return ",".join(map(label, value)) or "none"
    return str(value).removeprefix("--")
