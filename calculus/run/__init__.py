"""Runs a checked `.wf` workflow, as a simulation or with real handlers."""
