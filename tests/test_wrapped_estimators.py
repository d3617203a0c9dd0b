"""Subclasses, frozen estimators and pipelines get the answers that their own methods give."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import as_arrays, covers, outcomes
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline

from skmhg import (
    DirichletInterval,
    ExactInterval,
    Tabulator,
    WaldInterval,
    XOnlyBayes,
    XYBayes,
    predict_interval,
)
from skmhg.evaluation import (
    SamplingDesign,
    compare_methods,
    cross_simulate,
    exact_coverage,
    exact_risk,
    simulate,
)
from skmhg.metrics import get_scorer, get_scorer_names
from skmhg.plot import IntervalDisplay

SMALL, SMALL_DESIGN = np.array([[9, 5]]), SamplingDesign(6)


def evaluations(model):
    """Far past what refitting could enumerate."""
    arguments = model, [300, 200, 400, 100], SamplingDesign(400)
    scores = cross_simulate(*arguments, n_draws=20, random_state=0)
    comparison = compare_methods([[30, 20, 0, 90]], methods={"m": model})
    return np.hstack(
        [
            exact_risk(*arguments),
            exact_coverage(*arguments),
            *scores.values(),
            *comparison[["lower", "upper", "aberrant", "coverage"]].to_numpy(float),
        ]
    )


@pytest.mark.parametrize(
    "model",
    [
        ExactInterval(),
        WaldInterval(),
        DirichletInterval(),
        XYBayes(prior="uniform", concentration=3),
    ],
    ids=repr,
)
def test_an_empty_subclass_and_a_frozen_estimator_behave_as_the_original(model):
    expected = evaluations(model)
    subclass = type("Subclass", (type(model),), {})(**model.get_params())
    assert_allclose(evaluations(subclass), expected)
    assert_allclose(evaluations(FrozenEstimator(subclass.fit([[1, 2, 3, 4]]))), expected)


class Doubled:
    def predict(self, X):
        return super().predict(np.asarray(X)) * 2


class OwnPredict(Doubled, ExactInterval):
    pass


class OwnInterval(WaldInterval):
    def predict_interval(self, X):
        return super().predict_interval(np.asarray(X)) * 0.8


class OwnFit(ExactInterval):
    def fit(self, X, y=None):
        self.confidence_level = 0.2 if np.asarray(X)[:, 0].mean() > 3 else 0.9
        return super().fit(X)


def by_enumeration(fit):
    X, weights = as_arrays(outcomes(SMALL, 6, 0))
    rows, truth = [row[None, :2] for row in X], SMALL.ravel() / 14
    errors = [((fit(row).predict(row) - truth) ** 2).sum() for row in rows]
    covered = [covers(fit(row).predict_interval(row), truth).min() for row in rows]
    return weights @ errors, weights @ covered


def exactly(model):
    return [function(model, SMALL, SMALL_DESIGN) for function in (exact_risk, exact_coverage)]


@pytest.mark.parametrize("kind", [OwnPredict, OwnInterval, OwnFit])
def test_an_overriding_subclass_does_not_get_its_parents_shortcut(kind):
    expected = by_enumeration(lambda row: kind().fit(row))
    assert not np.allclose(expected, exactly(kind.__bases__[-1]()))
    assert_allclose(exactly(kind()), expected)

    X = np.array([[5, 1], [0, 6]])
    alone = np.vstack([kind().fit(row).predict_interval(row)[0] for row in X[:, None]])
    assert_allclose(compare_methods(X, methods={"m": kind()})[["lower", "upper"]], alone)
    model = kind().fit(X)
    bounds = model.predict_interval(X)
    assert_allclose(get_scorer("neg_mean_width")(model, X), -np.diff(bounds).mean())
    report = IntervalDisplay.from_estimator(model, X, table=1).report
    assert_allclose(report[["estimate", "lower", "upper"]].T, [model.predict(X)[1], *bounds[1].T])


def test_a_frozen_estimator_keeps_what_it_has_learned():
    X = [[1, 9], [2, 8], [1, 9], [0, 10]]
    model = XOnlyBayes().fit(X)
    expected = by_enumeration(lambda row: model)
    assert not np.allclose(expected, exactly(model))
    assert_allclose(exactly(FrozenEstimator(model)), expected)
    search = GridSearchCV(model, {"prior": ["auto"]}, cv=2).fit(X)
    assert_allclose(exactly(FrozenEstimator(search)), expected)
    options = {"scoring": lambda e, X, y: e.predict(X)[0, 0], "n_draws": 2}
    scores = cross_simulate(FrozenEstimator(model), [6, 0], SMALL_DESIGN, **options)
    assert_allclose(scores["test_score"], model.predict([[6, 0]])[0, 0])


def test_a_frozen_pipeline_and_its_labels():
    records = pd.DataFrame({"category": list("aab")})
    frozen = FrozenEstimator(make_pipeline(Tabulator(), XOnlyBayes()).fit(records))
    found = exact_risk(frozen, {"a": 9, "b": 5}, SMALL_DESIGN)
    assert_allclose(found, exactly(FrozenEstimator(XOnlyBayes().fit([[2, 1]])))[0])
    for population in ({"b": 5, "a": 9}, [5, 9, 1]):
        with pytest.raises(ValueError, match="categories 'a', 'b'"):
            exact_risk(frozen, population, SMALL_DESIGN)


@pytest.mark.parametrize("name", get_scorer_names())
def test_scorers_see_through_freezing(name):
    X, y = [[3, 17]], [[40, 160]]
    model, scorer = ExactInterval().fit(X), get_scorer(name)
    for wrapped in (FrozenEstimator(model), make_pipeline(FrozenEstimator(model))):
        assert scorer(wrapped, X, y) == scorer(model, X, y)


def test_intervals_pass_through_stateless_and_skipped_steps():
    class Reverse(TransformerMixin, BaseEstimator):
        def fit(self, X, y=None):
            return self

        def transform(self, X):
            return np.asarray(X)[:, ::-1]

    pipeline = make_pipeline("passthrough", Reverse(), ExactInterval()).fit([[3, 17]])
    assert_allclose(predict_interval(pipeline, [[3, 17]]), pipeline[-1].predict_interval([[17, 3]]))
    assert len(pipeline) == 3


@pytest.mark.parametrize(
    "design",
    [SamplingDesign(20, "all"), SamplingDesign(20, 200), SamplingDesign(21, scheme="stratified")],
    ids=["sizes known", "group counts", "stratified"],
)
def test_a_search_between_the_two_bayes_estimators_picks_the_one_with_less_error(design):
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([8, 3, 1], 60)[..., None] * [[0.9, 0.1], [0.5, 0.5], [0.1, 0.9]]
    truth = 10 + rng.multinomial(940, shares.reshape(60, 6))
    X = pd.concat(simulate(t.reshape(3, 2), design, 1, random_state=rng)[0] for t in truth)
    models = [kind(population_size=1000) for kind in (XOnlyBayes, XYBayes)]
    search = GridSearchCV(Pipeline([("model", models[0])]), {"model": models}).fit(X)
    errors = [((model.fit(X).predict(X) - truth) ** 2).sum() for model in models]
    assert errors[1] < 0.7 * errors[0]
    assert search.best_index_ == 1
    cells = X.iloc[:, :6]
    assert models[0].fit(cells).score(cells) == models[1].fit(cells).score(cells)


def test_simulated_rows_do_not_leak_their_truth():
    arguments = [[520, 60, 20], [50, 210, 140]], SamplingDesign(60, "all")
    model, scorer = XYBayes(population_size=1000), get_scorer("neg_squared_error")
    X, y = simulate(*arguments, 200, random_state=0)
    honest = cross_simulate(model, *arguments, n_draws=200, random_state=0)[
        "mean_test_neg_squared_error"
    ]
    assert_allclose(cross_val_score(model, X, y, scoring=scorer).mean(), honest)
    assert_allclose(((cross_val_predict(model, X) - y) ** 2).sum(axis=1).mean(), -honest)
    with pytest.raises(ValueError, match="pool_tables=False"):
        model.set_params(table_shape=(2, 3)).fit(X.to_numpy(), y)


def test_cross_val_predict_on_records_is_refused_with_a_remedy():
    records = pd.DataFrame({"site": list("aabbccdd"), "category": list("xyxxyyxy")})
    tabulator = Tabulator(table="site", categories=["x", "y"])
    with pytest.raises(ValueError, match="Tabulate first"):
        cross_val_predict(make_pipeline(tabulator, XYBayes()), records, cv=2)
    assert cross_val_predict(XYBayes(), tabulator.fit_transform(records), cv=2).shape == (4, 2)
