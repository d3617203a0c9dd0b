"""Rows through scikit-learn's tools."""

import io

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from oracles import intervals, predictions
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline

from skmhg import ExactInterval, Tabulator, XOnlyBayes, XYBayes, as_row, predict_interval

CENTRE = [0.5, 0.1, 0.1, 0.3]
GRID = {"prior": ["uniform", CENTRE], "concentration": [0.5, 30, np.inf]}


@pytest.fixture(scope="module")
def areas():
    rng = np.random.default_rng(0)
    truth = rng.multinomial(1000, rng.dirichlet(30 * np.array(CENTRE), 150))
    return np.array([rng.multivariate_hypergeometric(table, 30) for table in truth]), truth


@pytest.fixture(scope="module")
def records(areas):
    area, cell = np.divmod(np.repeat(np.arange(areas[0].size), areas[0].ravel()), 4)
    return pd.DataFrame({"area": area, "group": cell // 2, "category": cell % 2, "size": 1000})


@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error"])
def test_grid_search_finds_the_generating_prior(areas, scoring):
    X, truth = areas
    search = GridSearchCV(XYBayes(population_size=1000, table_shape=(2, 2)), GRID, scoring=scoring)
    search.fit(X, truth if scoring else None)
    assert search.best_params_ == {"prior": CENTRE, "concentration": 30}
    assert_array_equal(predict_interval(search, X), search.best_estimator_.predict_interval(X))


@pytest.mark.parametrize("routing", [False, True])
def test_grid_search_from_records(records, routing):
    tabulator = Tabulator(group="group", table="area", population_size="size")
    pipeline = make_pipeline(tabulator, XOnlyBayes(population_size="size"))
    grid = {f"xonlybayes__{name}": values for name, values in GRID.items()}
    with sklearn.config_context(enable_metadata_routing=routing):
        search = GridSearchCV(pipeline, grid, cv=GroupKFold(3)).fit(records, groups=records["area"])
    assert search.best_params_ == {"xonlybayes__prior": CENTRE, "xonlybayes__concentration": 30}
    assert predict_interval(search, records).shape == (150, 4, 2)


@pytest.mark.parametrize("kind", [XYBayes, ExactInterval])
@pytest.mark.parametrize("output", ["default", "pandas"])
def test_after_tabulator_and_column_transformer(areas, records, kind, output):
    direct = kind(population_size=1000, table_shape=(2, 2)).fit(areas[0])
    tabulator = Tabulator(group="group", table="area")
    rows = tabulator.fit_transform(records)
    selector = ColumnTransformer([("keep", "passthrough", list(rows))])
    for first, X in ((tabulator, records), (selector, rows.assign(note="x").iloc[:, ::-1])):
        pipeline = make_pipeline(first, clone(direct)).set_output(transform=output).fit(X)
        assert_allclose(pipeline.predict(X), direct.predict(areas[0]))
        assert_array_equal(predict_interval(pipeline, X), direct.predict_interval(areas[0]))


def test_layout_survives_a_csv_file():
    X = as_row(pd.DataFrame([[3, 1], [0, 4]], ["007", "a|b"], ["x,y", "1.0"]), group_sizes=[50, 9])
    model = ExactInterval(population_size=59).fit(pd.read_csv(io.StringIO(X.to_csv(index=False))))
    assert (model.groups_, model.categories_) == (("007", "a|b"), ("x,y", "1.0"))
    assert_array_equal(
        model.predict_interval(X)[0, 3],
        intervals(clone(model), X.iloc[:, [0, 1, 2, 3, 5, 4]])[0, 3],
    )


@pytest.mark.parametrize(
    "columns", [[5, 6, 7, 8], pd.MultiIndex.from_product([["a", "b"], ["x", "y"]])]
)
def test_columns_without_feature_names_are_matched_by_label(columns):
    X = pd.DataFrame([[1, 2, 3, 14]], columns=columns)
    model = XOnlyBayes().fit(X)
    assert_array_equal(model.predict(X.iloc[:, ::-1]), model.predict(X))
    with pytest.raises(ValueError, match="Compared with fit, X lacks"):
        model.predict(X.iloc[:, 1:])


def test_a_frame_after_an_array_must_have_the_same_layout():
    X = as_row([[1, 2], [3, 4]], group_counts=[5, 6])
    model = ExactInterval(table_shape=(2, 2)).fit(X.to_numpy())
    assert_array_equal(model.predict(X), model.predict(X.to_numpy()))
    with pytest.raises(ValueError, match="columns say"):
        ExactInterval().fit(X.to_numpy()).predict(X)
    assert_array_equal(model.fit(X).feature_names_in_, X.columns)


def test_minus_one_in_the_shape():
    X = [[1, 2, 3, 4, 5, 6]]
    assert ExactInterval(table_shape=(-1, 3)).fit(X).table_shape_ == (2, 3)
    assert XYBayes(table_shape=(-1, 5)).fit(X).table_shape_ == (1, 5)
    with pytest.raises(ValueError, match="cells or group counts"):
        XYBayes(table_shape=(2, -1)).fit(X)


def test_group_counts_are_ignored_by_those_that_cannot_use_them():
    model = XOnlyBayes(table_shape=(2, 2))
    assert_array_equal(
        predictions(model, [[1, 2, 3, 4, 90, 0]]), predictions(model, [[1, 2, 3, 4]])
    )
