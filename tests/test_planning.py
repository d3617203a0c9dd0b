from fractions import Fraction
from math import comb

import numpy as np
import pandas as pd
import pytest
from oracles import intervals
from scipy import stats

from skmhg import ExactInterval, audit_table
from skmhg.planning import (
    allocate,
    draw_sample,
    plan_audit,
    sample_size_for_defects,
    sample_size_for_width,
)


@pytest.mark.parametrize(
    ("size", "defects"), [(400, 2), (20, 0), (7, 6), (1000, 50), (10**15, 10**13)]
)
def test_clean_sample_is_the_smallest_that_proves_the_claim(size, defects):
    n = sample_size_for_defects(size, defects)
    clean = [Fraction(comb(size - defects - 1, m), comb(size, m)) for m in (n, n - 1)]
    assert clean[0] <= Fraction(1, 20) < clean[1]
    model = ExactInterval(population_size=size, alternative="less", simultaneous=False)
    assert intervals(model, [[0, n]])[0, 0, 1] <= defects


@pytest.mark.parametrize(("width", "size"), [(40, 2000), (5, 30), (0.1, None), (0.04, None)])
def test_without_a_guess_every_outcome_meets_the_width(width, size):
    n = sample_size_for_width(width, population_size=size)

    def widest(n):
        rows = np.column_stack([np.arange(n + 1), n - np.arange(n + 1)])
        return np.diff(intervals(ExactInterval(population_size=size), rows)).max()

    assert widest(n) <= width < widest(int(0.97 * n))


@pytest.mark.parametrize("assurance", [0.5, 0.9])
def test_a_planned_sample_meets_its_width_as_often_as_promised(assurance):
    population = [1800, 120, 60, 20]
    n = sample_size_for_width(120, population, population_size=2000, assurance=assurance)

    def met(n):
        X = stats.multivariate_hypergeom.rvs(population, n, 4000, random_state=0)
        return (
            np.diff(intervals(ExactInterval(population_size=2000), X)).max(axis=(1, 2)) <= 120
        ).mean()

    assert met(n) > assurance - 0.025 > met(int(0.93 * n))


@pytest.mark.parametrize(("metric", "width"), [("accuracy", 0.06), ("recall", 0.2)])
def test_a_planned_audit_meets_its_width(metric, width):
    population = np.array([[4500, 300, 200], [214, 2700, 86], [125, 75, 1800]])
    plan = plan_audit(width, population.sum(axis=1), 0.9, metric=metric, assurance=0.8)
    rng, met = np.random.default_rng(1), []
    for _ in range(120):
        table = [
            rng.multivariate_hypergeometric(*pair) for pair in zip(population, plan, strict=True)
        ]
        rows = audit_table(table, population.sum(axis=1), metrics=metric)
        met.append((rows["upper"] - rows["lower"]).max() <= width)
    assert 0.72 < np.mean(met) < 0.98


def test_a_plan_for_many_classes_meets_its_width_narrowly():
    sizes, rng = np.geomspace(200, 8000, 10).astype(int), np.random.default_rng(0)
    others = sizes * (1 - np.eye(10))
    population = np.rint(
        sizes[:, None] * (0.8 * np.eye(10) + 0.2 * others / others.sum(1)[:, None])
    )
    population = population.astype(int)
    plan = plan_audit(0.25, population.sum(axis=1), 0.8, metric="f1", assurance=0.5, n_draws=200)
    widths = []
    for _ in range(60):
        pairs = zip(population, plan, strict=True)
        table = [rng.multivariate_hypergeometric(*pair) for pair in pairs]
        rows = audit_table(table, population.sum(axis=1), metrics="f1")
        widths.append((rows["upper"] - rows["lower"]).max())
    assert 0.23 < np.median(widths) < 0.255


def test_a_plan_suits_its_metric():
    sizes, precisions = {"sound": 199_111, "fraud": 889}, [0.999, 0.8]
    plan = plan_audit(0.1, sizes, precisions, metric="precision")
    assert plan["sound"] < plan["fraud"] < 250
    assert plan_audit(0.1, sizes, precisions, metric="precision", rule="proportional").sum() > 10**4


def test_allocation_rules():
    sizes = pd.Series({"a": 6000, "b": 3000, "c": 1000})
    assert allocate(100, sizes).tolist() == [60, 30, 10]
    assert allocate(4000, sizes, rule="equal").tolist() == [1500, 1500, 1000]
    expected = {"c": 0.5, "b": 0.1, "a": 0}
    assert allocate(142, sizes, rule="neyman", expected=expected).to_dict() == {
        "a": 2,
        "b": 90,
        "c": 50,
    }


@pytest.mark.parametrize("seed", range(20))
def test_allocations_are_whole_and_feasible(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([0, 1, 5, 1000, 10**12], 6)
    amount = rng.choice(
        [np.minimum(2, sizes).sum(), sizes.sum(), max(sizes.sum() // 2, np.minimum(2, sizes).sum())]
    )
    plan = allocate(amount, sizes, rule="neyman", expected=rng.choice([0, 0.3], 6))
    assert plan.sum() == amount
    assert plan.between(np.minimum(2, sizes), sizes).all()


def test_draw_sample_is_uniform_within_groups():
    frame = pd.DataFrame({"g": list("abaabaab")}, index=np.arange(8) * 3)
    draws = [
        draw_sample(frame, {"b": 1, "a": 2, "z": 0}, group="g", random_state=s) for s in range(400)
    ]
    assert all(sorted(d["g"]) == list("aab") and d.index.is_unique for d in draws)
    chance = pd.concat(draws).index.value_counts().sort_index() / 400
    assert np.allclose(chance, frame["g"].map({"a": 2 / 5, "b": 1 / 3}), atol=0.08)
    assert draw_sample(frame, 3, random_state=0).equals(draw_sample(frame, 3, random_state=0))


LEDGER = pd.DataFrame({"book": [1, 2, 3, 4, 10, 30], "g": list("ababab")}, index=list("uvwxyz"))


@pytest.mark.parametrize(
    ("quotas", "group", "interval"),
    [(4, None, 12.5), ({"a": 2, "b": 3}, "g", np.array([7, 12] * 3))],
)
def test_items_are_hit_in_proportion_to_their_sizes(quotas, group, interval):
    expected, hits = LEDGER["book"] / interval, []
    for seed in range(400):
        sample = draw_sample(LEDGER, quotas, group=group, size="book", random_state=seed)
        assert np.allclose(sample["sample_weight"], 1 / expected[sample.index])
        hits.append(sample.index.value_counts().reindex(LEDGER.index, fill_value=0))
    assert (abs(np.array(hits) - expected.to_numpy()) < 1).all()
    assert np.allclose(np.mean(hits, axis=0), expected, atol=0.07)
    assert "sample_weight" not in LEDGER


def test_a_pattern_in_the_ledger_does_not_reach_the_sample():
    ledger = pd.DataFrame({"book": np.ones(1000)})
    assert (draw_sample(ledger, 100, size="book", random_state=0).index % 10).nunique() == 10


def by_size(sizes):
    return draw_sample(pd.DataFrame({"book": sizes}), 1, size="book")


FRAME = pd.DataFrame({"g": list("aab")})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sample_size_for_width(0.05, population_size=2000), "number of items"),
        (lambda: sample_size_for_width(40), "share"),
        (lambda: sample_size_for_width(1e-6), "past the limit"),
        (lambda: sample_size_for_defects(10, 11), "max_defects"),
        (lambda: allocate(3, [5, 5]), "needs 4 items"),
        (lambda: allocate(11, [5, 5]), "sample_size"),
        (lambda: allocate(5, [5, 5], rule="neyman"), "needs expected"),
        (lambda: plan_audit(0.1, [50, 50], 90), "above 1"),
        (lambda: plan_audit(0.1, [50] * 4000, 0.9, metric="f1"), "past the limit"),
        (lambda: draw_sample(FRAME, {"a": 1}, group="g"), "lacks 'b'"),
        (lambda: draw_sample(FRAME, {"a": 1, "b": 2}, group="g"), "group 'b', which has 1"),
        (lambda: by_size([5, 0]), "item 1 is 0, so it could never be drawn"),
        (lambda: by_size([5, -2]), "item 1 is -2, so it could never be drawn"),
        (lambda: by_size(pd.date_range("2020", periods=2)), "must hold amounts"),
        (lambda: by_size([5, None]), "item 1 is missing"),
        (lambda: by_size(["5", "1,200"]), "item 1 is '1,200', not a size"),
        (lambda: draw_sample(LEDGER, 1, size=LEDGER["book"]), "name of one column"),
        (lambda: draw_sample(LEDGER.assign(sample_weight=1), 1, size="book"), "already"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
