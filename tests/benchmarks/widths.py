"""The width and coverage of the guaranteed intervals beside the published ones."""

import datasets
import numpy as np
from measure import geometric_mean, header, row

import skmhg

METHODS = {
    "exact, sizes known": skmhg.ExactInterval,
    "exact": skmhg.ExactInterval,
    "Fitzpatrick–Scott": skmhg.FitzpatrickScottInterval,
    "Quesenberry–Hurst": skmhg.QuesenberryHurstInterval,
    "Goodman": skmhg.GoodmanInterval,
    "Sison–Glaz": skmhg.SisonGlazInterval,
    "Wald": skmhg.WaldInterval,
    "Wald, corrected": skmhg.WaldCCInterval,
    "Dirichlet": skmhg.DirichletInterval,
}


def against_published(folder):
    rng = np.random.default_rng(2027)
    widths, coverages = np.empty((2, len(METHODS), len(datasets.SINGLE)))
    for column, (name, sample_size) in enumerate(datasets.SINGLE.items()):
        population = datasets.load(folder, name)
        samples = datasets.draw(rng, population, sample_size, 1000)[:, 0]
        for line, (method, kind) in enumerate(METHODS.items()):
            X = datasets.as_rows(samples, population.repeat(1000, axis=0), "known" in method)
            model = kind(population_size="size", table_shape=population.shape[1:])
            lower, upper = np.moveaxis(model.fit(X).predict_interval(X), -1, 0)
            widths[line, column] = (upper - lower).mean()
            truth = population.ravel()
            coverages[line, column] = ((lower <= truth) & (truth <= upper)).all(axis=1).mean()
    widths /= widths[list(METHODS).index("Fitzpatrick–Scott")]
    header("method", *datasets.SINGLE, "geometric mean")
    for method, width, coverage in zip(METHODS, widths, coverages, strict=True):
        cells = (f"{w:.2f} ({c:.0%})" for w, c in zip(width, coverage, strict=True))
        row(method, *cells, geometric_mean(width))


SECTIONS = {"width": against_published}
