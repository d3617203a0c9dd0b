import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import as_arrays, outcomes, populations
from scipy import stats

from skmhg import estimate, estimate_ratio, estimate_sum, estimate_totals
from skmhg.evaluation import SamplingDesign, simulate

TABLE = np.array([[30, 4, 1], [2, 20, 3], [0, 1, 9]])
SIZES = [5000, 2000, 300]
ENDS = ["lower", "upper"]


def test_a_sum_in_a_random_sample_is_one_exact_statement():
    found = estimate_sum(TABLE, [(0, 1), (1, ...)], population_size=900)
    assert_array_equal(found[ENDS], estimate([29, 41], population_size=900)[ENDS][:1])
    upper = estimate_sum(TABLE, TABLE < 4, alternative="less")[ENDS].iloc[0]
    assert_allclose(upper, [0, stats.beta.ppf(0.95, 8, 63)])


def test_a_share_within_a_group_is_exact():
    found = estimate_ratio(TABLE, [(1, 0), (1, 2)], (1, ...), group_sizes=SIZES)
    assert_allclose(found[ENDS], estimate([5, 20], population_size=2000)[ENDS][:1] / 2000)


def test_a_lone_label_is_not_taken_for_certainty():
    lone, sizes = pd.DataFrame({"good": [20, 5]}).rename_axis("site"), {"group_sizes": [200, 50]}
    full = lone.assign(bad=0)
    for function, arguments in (
        (estimate_totals, ()),
        (estimate_sum, ([(..., "good")],)),
        (estimate_sum, ([(0, ...)],)),
        (estimate_ratio, ([(0, "good")], [(0, ...)])),
    ):
        assert function(lone, *arguments, **sizes).equals(function(full, *arguments, **sizes)[:1])
    assert estimate_sum(lone, lone > 0, **sizes).equals(estimate_sum(full, full > 0, **sizes))
    assert estimate_totals({"good": 20}, population_size=200)["lower"].item() == 172
    assert estimate(lone, cells=[(1, ...)], **sizes)["group"].tolist() == [1]


def test_group_totals():
    known = estimate_totals(TABLE, "group", group_sizes=SIZES)
    assert_allclose(known[["estimate", *ENDS]].T, [SIZES] * 3)
    found = estimate_totals(
        TABLE, "group", group_counts=[65, 25, 40], population_size=900, simultaneous=True
    )
    expected = estimate([100, 50, 50], population_size=900)
    assert_array_equal(found[ENDS], expected[ENDS])


def test_totals_are_post_stratified_and_beat_the_cells_bounds():
    totals = estimate_totals(TABLE, group_sizes=SIZES)
    cells = estimate(TABLE, group_sizes=SIZES).groupby("category").sum()
    assert_allclose(totals["estimate"], SIZES / TABLE.sum(axis=1) @ TABLE)
    assert (np.diff(totals[ENDS]) < 0.7 * np.diff(cells[ENDS])).all()


def test_large_samples_approach_the_textbook_intervals():
    table, sizes = TABLE * 1000 + 500, np.array(SIZES) * 100
    n = table.sum(axis=1)
    shares = table / n[:, None]

    def half_width(values):
        spread = (shares * values**2).sum(axis=1) - (shares * values).sum(axis=1) ** 2
        return 1.96 * np.sqrt(sizes**2 @ (spread * (1 - n / sizes) / n))

    top, bottom = np.array([[0, 1, 0]] * 3), np.array([[1, 0, 0], [1, 1, 0], [0, 0, 1]])
    a, b = (sizes @ (shares * cells).sum(axis=1) for cells in (top, bottom))
    found = estimate_sum(table, top > 0, group_sizes=sizes)[ENDS].iloc[0]
    assert_allclose(found - a, np.array([-1, 1]) * half_width(top), rtol=0.02)
    found = estimate_ratio(table, top > 0, bottom > 0, group_sizes=sizes)[ENDS].iloc[0]
    assert_allclose(
        found - a / b, np.array([-1, 1]) * half_width(top - a / b * bottom) / b, rtol=0.02
    )


def test_small_populations_are_covered():
    reports = {}
    for population in populations(12, (2, 2)):
        if population.sum(axis=1).tolist() == [7, 5]:
            rows, weights = as_arrays(outcomes(population, (3, 2), 0, "stratified"))
            for row in set(map(tuple, rows)) - set(reports):
                reports[row] = estimate_totals(
                    np.reshape(row[:4], (2, 2)), group_sizes=[7, 5]
                ).iloc[0]
            truth = population[:, 0].sum()
            covered = [
                reports[tuple(r)]["lower"] <= truth <= reports[tuple(r)]["upper"] for r in rows
            ]
            assert weights @ covered >= 0.95


@pytest.mark.parametrize("finite", [True, False])
@pytest.mark.parametrize("n_counted", [0, 300])
def test_coverage_with_uncertain_group_sizes(finite, n_counted):
    population = TABLE * 20 + 5
    source = population if finite else population / population.sum()
    X, _ = simulate(source, SamplingDesign(60, n_counted), 120, random_state=0)
    truth = (
        population[:, 1].sum() / (1 if finite else population.sum()),
        405 / population[:, 1].sum(),
    )
    covered = []
    for row in X.to_numpy():
        known = {
            "group_counts": row[9:] if n_counted else None,
            "population_size": population.sum() if finite else None,
        }
        table = row[:9].reshape(3, 3)
        reports = (
            estimate_sum(table, (..., 1), **known),
            estimate_ratio(table, (1, 1), (..., 1), **known),
        )
        covered.append(
            [r["lower"][0] <= t <= r["upper"][0] for r, t in zip(reports, truth, strict=True)]
        )
    assert (np.mean(covered, axis=0) > 0.9).all()


def test_ratios_at_the_edges():
    assert estimate_ratio([5, 0, 9], 0, 1, population_size=100)["upper"][0] == np.inf
    assert estimate_ratio([0, 0, 9], 0, [0, 1])[ENDS].to_numpy().tolist() == [[0, 1]]
    census = estimate_ratio([5, 2, 9], 0, 1, population_size=16)
    assert census[["estimate", *ENDS]].to_numpy().tolist() == [[2.5] * 3]
    one_sided = estimate_ratio([5, 2, 9], 0, [0, 1], population_size=26, alternative="greater")
    assert_allclose(one_sided["upper"], 15 / 17)


@pytest.mark.parametrize(
    ("cells", "message"),
    [([], "no cell"), ([(0, 7)], "category 7"), ([[0, 1]], "tuples"), (TABLE, "boolean mask")],
)
def test_bad_choices_are_named(cells, message):
    with pytest.raises(ValueError, match=message):
        estimate_sum(TABLE, cells)


def test_ragged_rows_are_named():
    with pytest.raises(ValueError, match="differ in length"):
        estimate_sum([[1, 2], [3]], 1)
