"""What a cloud adds to a model's listed price in some regions.

`genai-prices` has one price for each model. The factors are the greatest that litellm 1.115.1's
table has over it, so they are exact for Vertex and an upper bound for Bedrock.
"""

from __future__ import annotations

import re
from fractions import Fraction

VERTEX = "Vertex's regional endpoints"
BEDROCK = "Bedrock's dearer regions"
GOVCLOUD = "AWS GovCloud"

_BEDROCK_HOST = re.compile(r"bedrock[\w-]*\.([a-z]{2}(?:-[a-z]+)+-\d)\.")
LISTED_ON_BEDROCK = ("us-east-1", "us-east-2", "us-west-2")
_PROFILE_ABROAD = re.compile(r"(^|[:/])(eu|apac|au|jp|ca|in)\.")
_SAME_ACROSS_BEDROCK = re.compile(r"claude|openai\.gpt-\d")  # the table prices their profiles
_DEARER_ON_VERTEX = re.compile(
    r"claude-(?!3|4-(opus|sonnet)|(opus|sonnet)-4(-[01])?$)|gemini-(?![12]\.|3-|3\.1-pro|embedding)"
)


def on_bedrock(host: str, model: str) -> str | None:
    """By the host, or else by the model's inference profile. None where the listed price holds."""
    if "us-gov" in host or "us-gov" in model:
        return GOVCLOUD
    if found := _BEDROCK_HOST.search(host):
        return None if found[1] in LISTED_ON_BEDROCK else BEDROCK
    return BEDROCK if _PROFILE_ABROAD.search(model) else None


def factor(region: str | None, model_id: str) -> Fraction | None:
    """What the table's rates for a model are multiplied by, or None if that is not known."""
    if region == GOVCLOUD:
        return Fraction(6, 5) if "claude" in model_id else None
    if region == BEDROCK and not _SAME_ACROSS_BEDROCK.search(model_id):
        return Fraction(17, 10)
    if region == VERTEX and _DEARER_ON_VERTEX.match(model_id):
        return Fraction(11, 10)
    return Fraction(1)
