"""Builds the page as a tree, so that a string can only ever become text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias
from xml.etree.ElementTree import Element

from calculus.report.terminal import printable

Content: TypeAlias = "Element | str | Iterable[Content] | None"


def tag(name: str, /, *content: Content, **attributes: str) -> Element:
    """An element. `name` may end in classes, as in `p.note`; `_` in an attribute means `-`."""
    name, *classes = name.split(".")
    element = Element(name, {k.replace("_", "-"): printable(v) for k, v in attributes.items()})
    if any(classes):
        element.set("class", " ".join(filter(None, classes)))
    _append(element, content)
    return element


def _append(parent: Element, content: Content) -> None:
    if isinstance(content, Element):
        parent.append(content)
    elif not isinstance(content, str):
        for part in content or ():
            _append(parent, part)
    elif len(parent):
        parent[-1].tail = (parent[-1].tail or "") + printable(content)
    else:
        parent.text = (parent.text or "") + printable(content)


def prose(text: str) -> Content:
    """A message, with what it has in backticks set as code."""
    pieces = text.split("`")
    if len(pieces) % 2 == 0:
        return text
    return [tag("code", piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def note(text: str) -> Element:
    return tag("p.note", prose(text))


def card(kind: str, title: str, *content: Content) -> Element:
    return tag(f"section.card.{kind}", tag("h3", prose(title)), content)


def table(heads: Sequence[str], rows: Iterable[Iterable[Content]], kind: str = "") -> Element:
    return tag(
        f"table.{kind}",
        tag("thead", tag("tr", (tag("th", head, scope="col") for head in heads))),
        tag("tbody", (tag("tr", (tag("td", cell) for cell in row)) for row in rows)),
    )


def named(name: str, *remarks: str, keyword: str = "", kind: str = "") -> Element:
    """A part of a workflow, in a table."""
    said = [tag("span", remark) for remark in remarks if remark]
    after = tag("small", said[:1], ([" · ", remark] for remark in said[1:]))
    title = tag("b", clipped(name, 120))
    return tag(f"div.part.{kind}", tag("span.keyword", keyword), " ", title, " ", after)


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
