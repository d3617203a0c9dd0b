"""Every public call, on small and large tables, batches of tables and sets of items."""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from measure import duration, header, megabytes, row, seconds
from sklearn.pipeline import make_pipeline

import skmhg
from skmhg import evaluation, metrics, planning, plot

SIZES = {
    "3×4 table": (1, 3, 4, 60),
    "20,000 of them": (20_000, 3, 4, 60),
    "300×300 table": (1, 300, 300, 6000),
}
ITEM_SIZES = {"5,000 items": (5000, 300), "1,000,000 items": (10**6, 3000)}
INTERVALS = [getattr(skmhg, name) for name in skmhg.__all__ if name.endswith("Interval")]


class Inputs:
    """Fresh random tables, in each form that users hold them."""

    def __init__(self, n_tables, m, n, sample_size):
        rng = np.random.default_rng()
        shares = rng.dirichlet(np.ones(m * n)) + np.eye(m, n).ravel() * 3 / m
        self.cells = rng.multinomial(sample_size, shares / shares.sum(), n_tables).reshape(-1, m, n)
        self.population = rng.multinomial(50 * sample_size, shares / shares.sum()).reshape(m, n)
        counts = rng.multinomial(49 * sample_size, np.full(m, 1 / m), n_tables)
        self.sample_size, self.size, self.shape = sample_size, 50 * sample_size, (m, n)
        self.array = np.hstack([self.cells.reshape(n_tables, -1), counts])
        self.table = pd.DataFrame(self.cells[0]).add_prefix("c").add_prefix("c", axis=0)
        self.sizes = pd.Series(counts[0] + self.cells[0].sum(axis=1), self.table.index)
        self.frame = pd.DataFrame(
            self.array, columns=skmhg.as_row(self.table, group_counts=counts[0]).columns
        )
        items = np.unravel_index(
            np.repeat(np.arange(self.cells.size), self.cells.ravel()), self.cells.shape
        )
        self.records = pd.DataFrame(dict(zip(("table", "group", "category"), items, strict=True)))


class Items:
    """Two models' scored predictions, with labels for a planned sample of the items."""

    def __init__(self, n_items, n_labels):
        rng = np.random.default_rng()
        self.n_labels, self.score = n_labels, rng.beta(0.1, 0.4, n_items)
        self.predicted, self.other = ((self.score > cut).astype(int) for cut in (0.5, 0.3))
        plan = planning.choose_items(self.predicted, self.score, n_labels)
        self.strata, chosen = plan["stratum"], plan["wave"].notna()
        self.true = np.where(chosen, rng.binomial(1, self.score), np.nan)
        self.waves = np.where(chosen, rng.integers(1, 6, n_items), np.nan)
        self.slices = rng.integers(10, size=n_items)
        self.clusters, self.weights = np.arange(n_items) // 50, rng.uniform(1, 9, n_items)
        self.scores = rng.beta(2, 2, (n_items, 5)) * self.score[:, None]


def show(display, *arguments, **options):
    display(*arguments, **options).figure_.canvas.draw()
    plt.close("all")


def row_calls(data):
    def run(model, X, method):
        return getattr(model.fit(X), method)(X)

    def model(kind):
        return kind(population_size=data.size, table_shape=data.shape)

    for kind in INTERVALS:
        yield f"{kind.__name__}", partial(run, model(kind), data.array, "predict_interval")
    yield "XOnlyBayes.predict", partial(run, model(skmhg.XOnlyBayes), data.array, "predict")
    for method in ("predict", "predict_interval", "sample_posterior", "score"):
        yield f"XYBayes.{method}", partial(run, model(skmhg.XYBayes), data.array, method)
    overlapping = model(skmhg.XYBayes).set_params(independent=True)
    yield "XYBayes(independent=True).predict", partial(run, overlapping, data.array, "predict")
    yield (
        "XYBayes.predict, labelled frame",
        partial(run, model(skmhg.XYBayes), data.frame, "predict"),
    )
    yield (
        "ExactInterval, labelled frame",
        partial(run, model(skmhg.ExactInterval), data.frame, "predict_interval"),
    )
    if len(data.array) > 1:
        covariate = data.frame.assign(x=np.linspace(0, 1, len(data.frame)))
        regression = model(skmhg.XYBayes).set_params(covariates=["x"])
        yield "XYBayes(covariates).predict", partial(run, regression, covariate, "predict")
    sized = {"population_size": data.size}
    yield "estimate, frame of tables", partial(skmhg.estimate, data.frame, **sized)
    for per in ("table", None):
        call = partial(skmhg.estimate_totals, data.frame, per=per, **sized)
        yield f"estimate_totals, per={per}", call
    tabulator = skmhg.Tabulator(table="table", group="group")
    yield "Tabulator", partial(tabulator.fit_transform, data.records)
    pipeline = make_pipeline(tabulator, skmhg.ExactInterval(population_size=data.size))
    yield (
        "predict_interval, pipeline",
        lambda: skmhg.predict_interval(pipeline.fit(data.records), data.records),
    )
    yield (
        "describe_sparseness",
        partial(skmhg.describe_sparseness, data.array, table_shape=data.shape),
    )
    fitted = model(skmhg.GoodmanInterval).fit(data.array)
    truth = np.tile(data.population.ravel(), (len(data.array), 1))
    scorers = [metrics.get_scorer(name) for name in metrics.get_scorer_names()]
    yield "all seven scorers", lambda: [scorer(fitted, data.array, truth) for scorer in scorers]
    design, n_draws = evaluation.SamplingDesign(data.sample_size, "all"), max(len(data.array), 2)
    yield "simulate", partial(evaluation.simulate, data.population, design, n_draws)
    for kind in (skmhg.XYBayes, skmhg.ExactInterval):
        call = partial(
            evaluation.cross_simulate, model(kind), data.population, design, n_draws=n_draws
        )
        yield f"cross_simulate, {kind.__name__}", call


def table_calls(data):
    table, known = data.table, {"group_sizes": data.sizes}
    yield "as_row", partial(skmhg.as_row, table, **known)
    yield "estimate", partial(skmhg.estimate, table, **known)
    yield "estimate_sum", partial(skmhg.estimate_sum, table, (..., "c0"), **known)
    margin = {"values": {"c0": 1, "c1": -1}}
    yield "estimate_sum, values", partial(skmhg.estimate_sum, table, **margin, **known)
    yield "estimate_totals", partial(skmhg.estimate_totals, table, **known)
    waves, larger = [table] * 5, {"group_sizes": 5 * data.sizes}
    yield "sequential_sum, 5 waves", partial(skmhg.sequential_sum, waves, **margin, **larger)
    recall = [("c0", "c0")], [(..., "c0")]
    yield "sequential_ratio, 5 waves", partial(skmhg.sequential_ratio, waves, *recall, **larger)
    yield "estimate_ratio", partial(skmhg.estimate_ratio, table, ("c0", "c0"), (..., "c0"), **known)
    yield "audit_table", partial(skmhg.audit_table, table, data.sizes)
    y_true = data.records["category"].where(data.records.index % 3 == 0)
    by_class = {"stratified": True, "labels": range(max(data.shape))}
    yield (
        "audit_classifier",
        partial(skmhg.audit_classifier, y_true, data.records["group"], **by_class),
    )
    design = evaluation.SamplingDesign(data.sample_size)
    fixed = skmhg.XOnlyBayes(prior="uniform", concentration=5)
    yield "exact_risk", partial(evaluation.exact_risk, fixed, data.population, design)
    if table.size < 100:
        learned = skmhg.XYBayes(), [[0.4, 0.1], [0.2, 0.3]], evaluation.SamplingDesign(179)
        yield (
            "exact_risk, learned prior, 179 items of 2×2",
            partial(evaluation.exact_risk, *learned),
        )
    yield (
        "exact_coverage",
        partial(evaluation.exact_coverage, skmhg.ExactInterval(), data.population, design),
    )
    yield "dominates", partial(evaluation.dominates, data.size, data.shape, design)
    yield (
        "compare_methods, 100 draws",
        partial(evaluation.compare_methods, data.array, table_shape=data.shape, n_draws=100),
    )
    yield "sample_size_for_width", partial(planning.sample_size_for_width, 0.1, data.population)
    yield "sample_size_for_defects", partial(planning.sample_size_for_defects, data.size, 10)
    rates = {"tolerable": 0.05, "expected": 0.02, "population_size": data.size}
    yield "sample_size_for_rate", partial(planning.sample_size_for_rate, **rates)
    lot = {"allowed": 2, "population_size": data.size}
    curve = partial(planning.acceptance_probability, data.sample_size, np.arange(data.size), **lot)
    yield "acceptance_probability, every count", curve
    yield (
        "AcceptanceDisplay",
        partial(show, plot.AcceptanceDisplay.from_plan, data.sample_size, **lot),
    )
    yield "allocate", partial(planning.allocate, data.sample_size, data.sizes)
    yield "plan_audit", partial(planning.plan_audit, 0.05, data.sizes, 0.9)
    plan = data.records["group"].value_counts() // 2
    yield "draw_sample", partial(planning.draw_sample, data.records, plan, group="group")

    yield (
        "TableDisplay",
        partial(show, plot.TableDisplay.from_report, skmhg.estimate(table, **known)),
    )
    yield (
        "IntervalDisplay",
        partial(show, plot.IntervalDisplay.from_report, skmhg.audit_table(table, data.sizes)),
    )
    if table.size < 100:
        curves = {"exact": skmhg.ExactInterval()}, data.population, [20, 40, 60]
        yield "RiskDisplay", partial(show, plot.RiskDisplay.from_estimators, *curves)
        yield "WidthDisplay", partial(show, plot.WidthDisplay.from_estimators, *curves)
        yield "MethodDisplay", partial(show, plot.MethodDisplay.from_tables, data.frame)


def item_calls(items):
    scored, design = (items.predicted, items.score), {"strata": items.strata}
    yield "choose_items", partial(planning.choose_items, *scored, items.n_labels)
    yield "expected_width", partial(planning.expected_width, *scored, items.n_labels)
    yield "labels_for_width", partial(planning.labels_for_width, *scored, items.n_labels**-0.5)
    audit = partial(skmhg.audit_classifier, items.true, items.predicted, **design)
    yield "audit_classifier, strata", audit
    yield "the same, macro-F1", partial(audit, metrics="f1_macro")
    yield "the same, 10 slices", partial(audit, by=items.slices)
    yield "the same, 5 waves", partial(audit, waves=items.waves)
    for metric in ("kappa", "mcc", "f1_weighted"):
        yield f"the same, {metric}", partial(audit, metrics=metric)
    yield "the same, roc_auc", partial(audit, metrics="roc_auc", y_score=items.score)
    yield "the same, gaps of 10 slices", partial(audit, by=items.slices, reference=0)
    test_set = partial(skmhg.audit_classifier, items.other, items.predicted)
    yield "audit_classifier, test set", test_set
    yield "the same, clusters", partial(test_set, clusters=items.clusters)
    yield "the same, weights", partial(test_set, sample_weight=items.weights)
    mean = partial(skmhg.estimate_mean, items.score, bounds=(0, 1))
    yield "estimate_mean, every row", mean
    yield "the mean, 10 slices", partial(mean, by=items.slices)
    yield "the mean, gaps of 10 slices", partial(mean, by=items.slices, reference=0)
    yield "the mean, clusters", partial(mean, clusters=items.clusters)
    yield "the mean, weights", partial(mean, sample_weight=items.weights)
    sampled = partial(skmhg.estimate_mean, items.true, bounds=(0, 1), **design)
    yield "estimate_mean, proxy", partial(sampled, proxy=items.score)
    yield "the mean, 5 waves", partial(sampled, waves=items.waves)
    yield "rank_models, 5 models", partial(skmhg.rank_models, items.scores, bounds=(0, 1))
    models = items.true, items.predicted, items.other
    yield "compare_classifiers", partial(skmhg.compare_classifiers, *models, **design)
    cuts = items.true, items.score, np.linspace(0.1, 0.9, 9)
    thresholds = partial(skmhg.audit_thresholds, *cuts, **design)
    yield "audit_thresholds, 9 of them", thresholds
    rounds = [{"a": items.n_labels * 52 // 100, "b": items.n_labels * 48 // 100}]
    margin = skmhg.sequential_sum(rounds, values={"a": 1, "b": -1})
    yield "more_items_needed", partial(planning.more_items_needed, margin, above=0)
    yield "BudgetDisplay", partial(show, plot.BudgetDisplay.from_scores, *scored)
    yield "ThresholdDisplay", partial(show, plot.ThresholdDisplay.from_report, thresholds())
    yield "WaveDisplay", partial(show, plot.WaveDisplay.from_report, margin)
    sliced = audit(by=items.slices)
    yield "IntervalDisplay, 10 slices", partial(show, plot.IntervalDisplay.from_report, sliced)


def count_calls(data):
    yield from row_calls(data)
    if len(data.array) == 1:
        yield from table_calls(data)


def every_call():
    for sizes, make, calls in ((SIZES, Inputs, count_calls), (ITEM_SIZES, Items, item_calls)):
        results = {}
        for size, dimensions in sizes.items():
            for name, call in calls(make(*dimensions)):
                results.setdefault(name, {})[size] = duration(seconds(call, 0.2))
        header("call", *sizes)
        for name, times in results.items():
            row(name, *(times.get(size, "–") for size in sizes))


def scaling():
    """Report what ten times the input costs, for the calls that grow the most."""
    steps = {
        "tables and records": [(5000, 3, 4, 60), (50_000, 3, 4, 60)],
        "cells and records": [(1, 100, 100, 2000), (1, 316, 316, 20_000)],
    }
    header("ten times the", "time: median", "worst", "memory: median", "worst")
    for name, pair in steps.items():
        small, large = (
            pd.DataFrame(
                {n: (seconds(c, 0.3), megabytes(c)) for n, c in row_calls(Inputs(*dimensions))}
            )
            for dimensions in pair
        )
        cells = [
            (f"{r.median():.1f}×", f"{r.max():.1f}× ({r.idxmax()})")
            for _, r in (large / small).iterrows()
        ]
        row(name, *cells[0], *cells[1])


SECTIONS = {"calls": every_call, "scaling": scaling}
