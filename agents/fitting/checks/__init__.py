"""Checks of a fit, by simulation."""
