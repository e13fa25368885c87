"""Speed comparisons. `python -m perf` runs them all, and `python -m perf.NAME` runs one."""
