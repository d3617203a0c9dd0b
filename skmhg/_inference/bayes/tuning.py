"""The constants of the learned prior.

None of them is derived. They were tuned on the benchmark's generated hard cases and on the
populations that it marks as used for tuning; it reports the other populations separately.
"""

# (7): a variance ratio with k degrees of freedom is multiplied by 1 + CAUTION / k before it sets
# the shrinkage. For many degrees of freedom, 2 gives the James–Stein rule.
CAUTION = 2.5
# (7): a variance ratio is taken to be at least this many standard errors above 1.
LEAST_EXCESS = 0.5
# (8): the degrees of freedom of Student's t, by which one group's variance differs from the rest.
TAIL_DOF = 10.0
# (2), (3): the diagonal or a covariate is dropped unless its squared z-score is above this.
THRESHOLD = 2.0
# (9): the correlation stays below 1, so that a group's own items always count.
LARGEST_CORRELATION = 0.98
# (12): a cell with this deviance from its prior is an outlier at even odds. It is the largest
# whole number under which intervals cover after a table's rate drops, as the tests ask.
OUTLIER_DEVIANCE = 4.0
