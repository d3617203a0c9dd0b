import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skmhg import ExactInterval, WaldInterval, XOnlyBayes, metrics
from skmhg.evaluation import SamplingDesign, simulate

TRUTH = [[10, 20], [5, 25]]
BOUNDS = [[[8, 12], [20, 22]], [[6, 7], [20, 30]]]


@pytest.mark.parametrize(
    ("function", "arguments", "options", "expected"),
    [
        (metrics.squared_error, (TRUTH, [[11, 18], [5, 22]]), {}, [5, 9]),
        (metrics.joint_coverage, (TRUTH, BOUNDS), {}, [1, 0]),
        (metrics.cell_coverage, (TRUTH, BOUNDS), {}, [1, 0.5]),
        (metrics.mean_width, (BOUNDS,), {}, [3, 5.5]),
        (metrics.volume, (BOUNDS,), {}, [8, 10]),
        (metrics.volume, (BOUNDS,), {"root": True}, [8**0.5, 10**0.5]),
        (metrics.interval_score, (TRUTH, BOUNDS), {"confidence_level": 0.9}, [3, 15.5]),
        (metrics.aberration_rate, (BOUNDS,), {"population_size": [30, 29]}, [0, 0.5]),
        (
            metrics.aberration_rate,
            (BOUNDS,),
            {"population_size": 30, "observed": [[9, 9], [0, 0]]},
            [1, 0],
        ),
    ],
)
def test_by_hand(function, arguments, options, expected):
    assert_allclose(function(*arguments, per_table=True, **options), expected)
    assert_allclose(function(*arguments, **options), np.mean(expected))


def test_frames_are_matched_by_label():
    truth = pd.DataFrame(TRUTH, ["s", "t"], ["a", "b"])
    assert metrics.squared_error(truth.iloc[::-1, ::-1], truth) == 0
    X = truth // 5
    model, scorer = XOnlyBayes(population_size=30).fit(X), metrics.get_scorer("neg_squared_error")
    expected = -metrics.squared_error(TRUTH, model.predict(X))
    assert_allclose([scorer(model, X, y) for y in (truth.iloc[::-1, ::-1], truth / 30)], expected)
    with pytest.raises(ValueError, match="table 's' adds up to 60"):
        scorer(model, X, truth * 2)


@pytest.mark.parametrize(
    ("truth", "bounds", "message"),
    [
        ([[1, 2, 3]], BOUNDS, "shape"),
        (TRUTH, [[1, 2, 3]], "shape"),
        (TRUTH, np.flip(BOUNDS, -1), "reverse order"),
        (TRUTH, np.full((2, 2, 2), np.nan), "nan"),
    ],
)
def test_bad_input(truth, bounds, message):
    with pytest.raises(ValueError, match=message):
        metrics.joint_coverage(truth, bounds)


@pytest.fixture(params=[False, True], ids=["plain", "routing"])
def _routing(request):
    with sklearn.config_context(enable_metadata_routing=request.param):
        yield


@pytest.mark.usefixtures("_routing")
def test_scorers_work_through_a_pipeline():
    X, y = simulate([[900, 30], [20, 50]], SamplingDesign(30), 200, random_state=0)
    scoring = {name: metrics.get_scorer(name) for name in metrics.get_scorer_names()}
    model = WaldInterval(clip=False)
    scores = cross_validate(make_pipeline(FunctionTransformer(), model), X, y, scoring=scoring)
    bounds = model.fit(X).predict_interval(X)
    assert_allclose(scores["test_joint_coverage"].mean(), metrics.joint_coverage(y / 1000, bounds))
    assert_allclose(scores["test_neg_aberration_rate"].mean(), -metrics.aberration_rate(bounds))
    grid = {"waldinterval": [WaldInterval(), ExactInterval()]}
    search = GridSearchCV(
        make_pipeline(FunctionTransformer(), model), grid, scoring=scoring, refit="joint_coverage"
    )
    assert isinstance(search.fit(X, y).best_estimator_[-1], ExactInterval)


def test_scorers_take_routed_weights():
    X, y = simulate([90, 10], SamplingDesign(30), 20, random_state=0)
    weights, (train, test) = np.arange(20.0), np.split(np.arange(20), 2)
    errors = metrics.squared_error(y / 100, X / 30, per_table=True)
    options = {"cv": [(train, test)], "params": {"sample_weight": weights}}
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = metrics.get_scorer("neg_squared_error")
        with pytest.raises(UnsetMetadataPassedError, match="set_score_request"):
            cross_validate(WaldInterval(), X, y, scoring=scorer, **options)
        scoring = {"weighted": scorer.set_score_request(sample_weight=True)}
        scoring["plain"] = metrics.get_scorer(scorer.name).set_score_request(sample_weight=False)
        scores = cross_validate(WaldInterval(), X, y, scoring=scoring, **options)
    assert_allclose(-scores["test_weighted"], np.average(errors[test], weights=weights[test]))
    assert_allclose(-scores["test_plain"], errors[test].mean())
