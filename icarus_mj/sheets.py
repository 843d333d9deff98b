"""CSV files as spreadsheets and loggers write them."""

import csv
from collections.abc import Iterator
from pathlib import Path

from icarus_mj.errors import InputError, require_file

MAX_BYTES = 1 << 30


def read_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, after their line numbers. Commas, semicolons or tabs lie between cells."""
    require_file(path, MAX_BYTES, "a CSV file")
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")  # Excel's code pages keep ASCII as it is
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if "\0" in text[:8]:  # UTF-16, or a workbook
        raise InputError(f"{path}: not a CSV file; save it as CSV UTF-8")
    lines = text.split("\n")
    if lines[0].rstrip().startswith("sep="):  # Excel's hint
        lines[0] = ""
    first = next((line for line in lines if line.strip() and not line.startswith("#")), "")
    reader = csv.reader(lines, delimiter=max(",;\t", key=first.count), skipinitialspace=True)
    try:
        for row in reader:
            if "".join(row).strip():
                yield reader.line_num, row
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None
