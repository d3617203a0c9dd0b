"""The Bayes estimators and their priors."""
