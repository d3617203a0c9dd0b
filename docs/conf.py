"""Sphinx settings."""

import skmhg

project = "skmhg"
release = skmhg.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
exclude_patterns = ["_build"]
default_role = "literal"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 2
autodoc_default_options = {"members": True, "inherited-members": "BaseEstimator,TransformerMixin"}
autodoc_typehints = "none"
numpydoc_show_class_members = False
