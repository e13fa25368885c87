"""The ways of training: each is its settings, and a loop."""
