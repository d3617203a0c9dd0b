"""A quick form of the benchmarks' search for low coverage."""

import pandas as pd
import pytest
from benchmarks import search

from skmhg._inference import approximate


@pytest.mark.parametrize("start", range(0, 60, 15))
def test_random_settings_keep_their_level(start):
    results = pd.concat(search.try_setting(seed, 12) for seed in range(start, start + 15))
    assert search.chance_of_so_many(results).min() > 1e-4
    assert results["missed"].sum() <= 1.2 * results["draws"] @ (1 - results["level"]) + 5


def test_the_search_notices_bounds_that_are_too_tight(monkeypatch):
    quantile = approximate._quantile
    monkeypatch.setattr(approximate, "_quantile", lambda *arguments: quantile(*arguments) / 10)
    results = pd.concat(search.try_setting(seed, 12) for seed in range(8))
    assert search.chance_of_so_many(results).min() < 1e-4
