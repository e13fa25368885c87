"""Models of a group of people: the hierarchical fit, held-out scores and model comparison."""
