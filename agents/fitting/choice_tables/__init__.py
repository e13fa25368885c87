"""Choice rules, fitted to tables of values and choices."""
