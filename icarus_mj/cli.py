"""What the commands' argument parsers share."""

import argparse
import math
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from icarus_mj.errors import InputError

OVERRIDE = re.compile(r"[A-Za-z_][\w.]*=")


class Parser(argparse.ArgumentParser):
    """Takes `key=value` words anywhere, even after an option with several values, and fails in one line.

    `settings` is the dataclass that those words change. They are then checked at once.
    """

    def __init__(self, settings: type | None = None, **options: Any) -> None:
        super().__init__(**options)
        self._settings = settings

    def error(self, message: str) -> NoReturn:
        raise InputError(message)

    def parse_with_overrides(self, words: Sequence[str] | None) -> tuple[argparse.Namespace, list[str]]:
        words = sys.argv[1:] if words is None else words
        # Folders are often named after settings, as in `--out lr=0.1` and `--policy a lr=0.1/run`.
        takes_value = {name for each in self._actions if each.nargs not in (0, "*") for name in each.option_strings}
        plain: list[str] = []
        overrides: list[str] = []
        for before, word in zip(["", *words], words, strict=False):
            setting = OVERRIDE.match(word) and before not in takes_value and not Path(word).exists()
            (overrides if setting else plain).append(word)
        args = self.parse_args(plain)
        if self._settings and overrides:
            from icarus_mj.config import check_settings  # a companion computer has no OmegaConf

            check_settings(self._settings, overrides=overrides)
        return args, overrides


def whole_number(least: int, most: int) -> Callable[[str], int]:
    """An argument type."""

    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} to {most}, not {text!r}")
        return int(text)

    return parse


def number(least: float, most: float = math.inf) -> Callable[[str], float]:
    """An argument type."""

    def parse(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise argparse.ArgumentTypeError(f"must be a number from {least:g} to {most:g}, not {text!r}")
        return value

    return parse
