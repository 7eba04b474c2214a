"""Where a budget's limits, holds and spend are kept."""
