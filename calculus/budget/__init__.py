"""Budgets: limits, holds and spend, and the ledgers that keep them."""
