"""Runs a workflow with real handlers, holding each step to its cap."""
