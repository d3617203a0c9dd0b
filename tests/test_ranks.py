from itertools import combinations, permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest, rankdata
from statsmodels.stats.multitest import multipletests

from skmhg import estimate_mean, rank_models
from skmhg._inference import ranks
from skmhg.plot import RankDisplay

RNG = np.random.default_rng(0)
CHANCE = 0.1 + 0.4 * RNG.random((600, 1)) + np.linspace(0, 0.35, 8)
PASSED = pd.DataFrame(RNG.random(CHANCE.shape) < CHANCE, columns=list("abcdefgh"))
SHARES = pd.DataFrame(RNG.binomial(10, CHANCE) / 10, columns=PASSED.columns)
RANKS = ["best_rank", "worst_rank"]


def by_name(board):
    return board.set_index("model").sort_index()


@pytest.mark.parametrize("n_items", [150, 300, 600])
def test_pass_or_fail_is_holms_steps_on_sign_tests(n_items):
    passed, pairs = PASSED[:n_items], list(permutations(PASSED.columns, 2))
    counts = [((passed[a] > passed[b]).sum(), (passed[a] != passed[b]).sum()) for a, b in pairs]
    p_values = [binomtest(*count, alternative="greater").pvalue for count in counts]
    beats = pd.DataFrame(pairs)[multipletests(p_values, 0.05, "holm")[0]]
    board = by_name(rank_models(passed))
    for model in passed:
        expected = [1 + (beats[1] == model).sum(), 8 - (beats[0] == model).sum()]
        assert board.loc[model, RANKS].tolist() == expected
    assert board["guaranteed"].all()


def test_a_tie_in_a_finite_population_is_seldom_broken():
    population = np.array([[True, False]] * 6 + [[False, True]] * 6 + [[True, True]] * 2)
    kinds, false = {}, 0
    samples = list(combinations(range(14), 5))
    for sample in samples:
        key = tuple(population[list(sample)].sum(axis=0))
        if key not in kinds:
            board = rank_models(population[list(sample)], population_size=14, confidence_level=0.7)
            kinds[key] = (board["best_rank"] > 1).any()
        false += kinds[key]
    assert 0 < false / len(samples) <= 0.3


def test_the_means_are_estimate_means_at_a_shared_level():
    board = by_name(rank_models(SHARES, bounds=(0, 1)))
    own = estimate_mean(SHARES["c"], bounds=(0, 1), confidence_level=1 - 0.05 / 8)
    numbers = ["estimate", "lower", "upper"]
    assert_allclose(board.loc["c", numbers].astype(float), own.loc[0, numbers].astype(float))
    assert board["rank"].tolist() == rankdata(-SHARES.mean(), "min").tolist()
    assert not board["guaranteed"].any()


@pytest.mark.parametrize("design", [{}, {"clusters": np.arange(600) // 5}])
def test_the_screen_decides_as_the_bounds_would(design, monkeypatch):
    scores = SHARES.clip(0.05 * np.arange(8)[::-1] + 0.15, None, axis=1)
    screened = rank_models(scores, bounds=(0, 1), **design)
    everything = np.ones((8, 8), dtype=bool)
    monkeypatch.setattr(ranks, "_screen", lambda *_: lambda level: (~everything, everything))
    pd.testing.assert_frame_equal(screened, rank_models(scores, bounds=(0, 1), **design))
    assert 0 < (screened["worst_rank"] - screened["best_rank"]).mean() < 5


def test_equal_models_differ_by_cluster_only_if_the_clusters_are_ignored():
    rng, cluster = np.random.default_rng(1), np.arange(400) // 20
    false = np.zeros(2)
    for _ in range(20):
        passed = rng.random((400, 5)) < rng.beta(2, 2, (20, 5))[cluster]
        for i, design in enumerate([{"clusters": cluster}, {}]):
            false[i] += (rank_models(passed, **design)["best_rank"] > 1).any()
    assert false[0] <= 2 < 10 <= false[1]


@pytest.mark.parametrize("scores", [PASSED, SHARES])
def test_a_census_knows_every_rank(scores):
    board = by_name(rank_models(scores, bounds=(0, 1), population_size=600))
    assert (rankdata(-scores.mean()) == board[RANKS].T).all(axis=None)
    assert board["guaranteed"].all()


def test_each_model_by_itself_and_waves_and_skipped_items():

    skipped = PASSED.astype("boolean").mask(np.arange(600)[:, None] < np.full(8, 20))

    def length(scores, **options):
        board = rank_models(scores, **options)
        assert board["rank"].between(board["best_rank"], board["worst_rank"]).all()
        return (board["worst_rank"] - board["best_rank"]).sum()

    assert length(PASSED, simultaneous=False) < length(PASSED) < length(skipped, drawn=True)
    assert length(PASSED) < length(PASSED, waves=1) < 8 * 7
    assert rank_models(SHARES, bounds=(0, 1), waves=1)["guaranteed"].all()


def test_any_frame_and_ties():
    expected = rank_models(PASSED)
    pd.testing.assert_frame_equal(rank_models(pl.from_pandas(PASSED)), expected)
    assert rank_models(PASSED.to_numpy())[RANKS].equals(expected[RANKS])
    assert rank_models(PASSED * 1, bounds=(0, 1))["guaranteed"].all()
    twins = pd.DataFrame({"a": SHARES["a"], "b": SHARES["a"].to_numpy()[::-1]})
    assert rank_models(twins, bounds=(0, 1))["rank"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (SHARES.assign(c=SHARES["c"].where(SHARES.index != 7)), "'c' is missing for item 7"),
        (SHARES.assign(item=np.arange(600)), "model 'item'.*outside its bounds"),
        (SHARES.assign(item="q"), "'item'"),
        ([SHARES["a"], SHARES["b"]], "a dict of them"),
        (SHARES["a"], "a column for each model"),
        (SHARES[["a"]], "2 to 1,000 models"),
        (SHARES[["a", "a"]], "more than once"),
        (SHARES.where(np.arange(600)[:, None] < np.full(8, 100)), "how they were drawn"),
    ],
)
def test_bad_input_is_named(scores, message):
    with pytest.raises(ValueError, match=message):
        rank_models(scores, bounds=(0, 1))


def test_the_display_draws_the_report():
    board = rank_models(PASSED.rename(columns={"a": "$a$"}))
    display = RankDisplay.from_report(board)
    assert [t.get_text() for t in display.ax_[0].get_yticklabels()] == board["model"].tolist()
    assert_allclose(np.array(display.bars_[1].get_segments())[..., 0], board[RANKS])
