"""Plain stand-ins for the classes of `genai_prices.types` that its data is written in."""

from __future__ import annotations

import re
from types import SimpleNamespace

# `ModelPrice` is read with `vars`, so it has no defaults.
ModelPrice = TieredPrices = Tier = StartDateConstraint = TimeOfDateConstraint = SimpleNamespace
UsageExtractor = UsageExtractorMapping = ArrayMatch = SimpleNamespace


class Provider(SimpleNamespace):
    model_match = fallback_model_providers = None
    models = ()


class ModelInfo(SimpleNamespace):
    context_window = price_variants = None


class ConditionalPrice(SimpleNamespace):
    constraint = None


class PriceVariant(SimpleNamespace):
    constraint = None


class ClauseEquals(SimpleNamespace):
    def is_match(self, text: str) -> bool:
        return bool(text.lower() == self.equals.lower())


class ClauseStartsWith(SimpleNamespace):
    def is_match(self, text: str) -> bool:
        return text.lower().startswith(self.starts_with.lower())


class ClauseEndsWith(SimpleNamespace):
    def is_match(self, text: str) -> bool:
        return text.lower().endswith(self.ends_with.lower())


class ClauseContains(SimpleNamespace):
    def is_match(self, text: str) -> bool:
        return self.contains.lower() in text.lower()


class ClauseRegex(SimpleNamespace):
    def is_match(self, text: str) -> bool:
        return bool(re.search(self.regex, text))


class ClauseOr(SimpleNamespace):
    def is_match(self, text: str) -> bool:
        return any(clause.is_match(text) for clause in self.or_)


class ClauseAnd(SimpleNamespace):
    def is_match(self, text: str) -> bool:
        return all(clause.is_match(text) for clause in self.and_)
