"""Formats results as terminal text, JSON, SARIF, GitHub annotations and HTML."""
