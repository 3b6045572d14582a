"""Nonlinear axes for single columns: a Box-Cox power, then a fitted distribution's CDF (Wu, section 4.1)."""
