"""Piecewise-linear regression trees: one grower, two splitters and two pruners (Wu, appendix D)."""
