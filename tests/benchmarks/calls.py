"""Every public call, on one small table, a large batch and one huge table."""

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
    yield "estimate_totals", partial(skmhg.estimate_totals, table, **known)
    yield "estimate_ratio", partial(skmhg.estimate_ratio, table, ("c0", "c0"), (..., "c0"), **known)
    yield "audit_table", partial(skmhg.audit_table, table, data.sizes)
    y_true = data.records["category"].where(data.records.index % 3 == 0)
    yield "audit_classifier", partial(skmhg.audit_classifier, y_true, data.records["group"])
    design = evaluation.SamplingDesign(data.sample_size)
    fixed = skmhg.XOnlyBayes(prior="uniform", concentration=5)
    yield "exact_risk", partial(evaluation.exact_risk, fixed, data.population, design)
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
    yield "allocate", partial(planning.allocate, data.sample_size, data.sizes)
    yield "plan_audit", partial(planning.plan_audit, 0.05, data.sizes, 0.9)
    plan = data.records["group"].value_counts() // 2
    yield "draw_sample", partial(planning.draw_sample, data.records, plan, group="group")

    def show(display, *arguments):
        display(*arguments).figure_.canvas.draw()
        plt.close("all")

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


def every_call():
    results = {}
    for size, dimensions in SIZES.items():
        data = Inputs(*dimensions)
        for name, call in [*row_calls(data), *(table_calls(data) if len(data.array) == 1 else [])]:
            results.setdefault(name, {})[size] = duration(seconds(call, 0.2))
    header("call", *SIZES)
    for name, times in results.items():
        row(name, *(times.get(size, "–") for size in SIZES))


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
