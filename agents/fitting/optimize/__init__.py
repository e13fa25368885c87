"""A batched optimiser that knows nothing of agents."""
