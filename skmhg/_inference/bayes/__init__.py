"""The Bayes model, whose equations are numbered as in docs/mathematics/bayes.md.

=================  ==============================================================
`one_table`        (1), (2): pooled shares, and the groups of one table around them
`regression`       (3): covariates move each table's centre
`many_tables`      (4): many tables around those centres
`dispersion`       (6), (7), (8): concentrations, and their heavy tails
`correlation`      (9): the effect that a table's groups share
`benchmarking`     (10): totals that agree with the design
`learning`         fits those in turn
`prior`, `shares`  (5): one level, before and after the counts
`posterior`        whole tables, with `groups` and `overlap` for the groups' sizes
`sums`             (11): sums over cells and tables
`credible`         (12): intervals
`projection`       estimates within the exact bounds
=================  ==============================================================

Counts have the shape (tables, groups, categories) throughout.
"""
