"""The statistics of `model fit` against SciPy's."""

import numpy as np
import pytest
from scipy import stats

HEADER = "time,queries,responses,signed_responses,signatures,verifications"


def series(seed, count, decimals):
    """Rounding makes ties, and one value in twenty is an outlier."""
    random = np.random.default_rng(seed)
    columns = [np.round(random.uniform(200, 1100, count), decimals)]
    for slope, intercept in [(0.91, 3.7), (0.21, -18), (2.2, 6.4), (0.19, -2)]:
        outliers = (random.random(count) < 0.05) * random.uniform(0, 300, count)
        values = slope * columns[-1] + intercept + random.normal(0, 3, count) + outliers
        columns.append(np.round(np.abs(values), decimals))
    return np.array(columns)


def save(path, columns):
    rows = np.vstack([1_798_193_040 + 120 * np.arange(columns.shape[1]), columns]).T
    np.savetxt(path, rows, fmt="%.17g", delimiter=",", header=HEADER, comments="")
    return path


@pytest.mark.parametrize(
    ("count", "decimals"), [(20, 0), (110, 9), (1000, -1), (3000, 0), (3000, 1), (5040, 9)]
)
def test_lines_intervals_and_ks_equal_scipys(report, tmp_path, count, decimals):
    columns = series(count + decimals, count, decimals)
    found = report("model", "fit", save(tmp_path / "load.csv", columns))
    fitted, predicted = columns[:, : round(0.7 * count)], columns[0]
    for stage, x, y in zip(found["stages"], fitted[:-1], fitted[1:], strict=True):
        line, squares = stats.theilslopes(y, x, method="joint"), stats.linregress(x, y)
        ours = [stage["slope"], stage["intercept"], *stage["slope_interval"]]
        assert ours == pytest.approx(list(line), abs=1e-9)
        assert list(stage["least_squares"].values()) == pytest.approx(squares[:2], abs=1e-9)
        assert stage["intercept_interval"][0] <= line.intercept + 1e-9
        assert stage["intercept_interval"][1] >= line.intercept - 1e-9
        predicted = line.slope * predicted + line.intercept
    first, last = np.split(columns[4] - predicted, [fitted.shape[1]])
    test = found["validation"]
    assert test["ks_statistic"] == pytest.approx(stats.ks_2samp(first, last).statistic, abs=1e-9)
    assert test["critical_value"] == pytest.approx(1.36 * (count / len(first) / len(last)) ** 0.5)
    assert [test["holdout"]["mean"], test["holdout"]["deviation"]] == pytest.approx(
        [last.mean(), last.std(ddof=1)]
    )
    if count == 5040:
        assert test["passed"]
        assert test["critical_value"] == pytest.approx(0.042, rel=0.005)


def test_a_change_in_the_last_third_fails_in_time_and_hides_from_a_random_split(report, tmp_path):
    columns = series(1, 900, 3)
    columns[4, 600:] *= 1.2
    path = save(tmp_path / "load.csv", columns)
    in_time = report("model", "fit", path)
    assert in_time["validation"]["passed"] is False
    assert "FAILS" in in_time["warnings"][0]
    assert report("model", "fit", path, "--split", "random")["validation"]["passed"]


def test_the_interval_holds_nearly_every_new_window(report, tmp_path):
    columns = series(2, 600, 3)
    report("model", "fit", save(tmp_path / "load.csv", columns[:, :300]), "--save", "model")
    held = 0
    for queries, *_, truth in columns.T[300:340]:
        found = report("model", "predict", "--model", "model", "--queries", queries, "--plan", 13)
        low, high = found["scenarios"][0]["verifications_interval"]
        held += low <= truth <= high
    assert held >= 34
