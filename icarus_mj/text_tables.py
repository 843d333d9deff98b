"""Tables for the terminal and for Markdown. Names that users chose stay plain text."""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Table(NamedTuple):
    title: str
    note: str
    labels: int  # so many columns name the row; the rest are figures
    header: list[str]
    rows: list[list[str]]
    detail: bool = False  # too much for the terminal


def as_text(table: Table) -> str:
    rows = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join((str.ljust if k < table.labels else str.rjust)(cell, widths[k]) for k, cell in enumerate(row))
        for row in rows
    )
    return "\n".join([f"{table.title}. {table.note}", *lines])


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(text.splitlines()))


def as_markdown(table: Table) -> str:
    rule = ["---" if k < table.labels else "---:" for k in range(len(table.header))]
    rows: list[Iterable[str]] = [map(markdown_text, table.header), rule, *(map(markdown_text, r) for r in table.rows)]
    return "\n".join([f"## {table.title}\n\n{markdown_text(table.note)}\n", *(f"| {' | '.join(r)} |" for r in rows)])
