"""Reading other tools' text files, with messages that name the file and the line."""

import math
from dataclasses import dataclass
from pathlib import Path

import yaml

from icarus_mj.errors import InputError
from icarus_mj.scene.scene import MAX_COORDINATE_M


def number(text: object, where: str) -> float:
    try:
        value = float(str(text))
    except ValueError:
        value = math.nan
    if not abs(value) <= MAX_COORDINATE_M:
        raise InputError(f"{where}: {str(text)[:40].strip()!r} is not a number within ±{MAX_COORDINATE_M:.0f}")
    return value


def read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{file}: {getattr(error, 'strerror', 'it is not UTF-8 text')}") from None


@dataclass
class Node:
    """A part of a YAML file that knows its line."""

    node: yaml.Node
    file: Path

    @classmethod
    def read(cls, file: Path) -> Node:
        try:
            node = yaml.compose(read_text(file), yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            raise InputError(
                f"{file}, line {error.problem_mark and error.problem_mark.line + 1}: {error.problem}"
            ) from None
        except yaml.YAMLError, RecursionError:
            raise InputError(f"{file}: it is not YAML text") from None
        if node is None:
            raise InputError(f"{file}: it is empty")
        return cls(node, file)

    @property
    def where(self) -> str:
        return f"{self.file}, line {self.node.start_mark.line + 1}"

    @property
    def names(self) -> list[str]:
        return [str(name.value) for name, _ in self._pairs]

    @property
    def items(self) -> list[Node]:
        """Of a list. Anything else is its own only item."""
        return (
            [Node(item, self.file) for item in self.node.value] if isinstance(self.node, yaml.SequenceNode) else [self]
        )

    @property
    def word(self) -> str:
        if not isinstance(self.node, yaml.ScalarNode):
            raise InputError(f"{self.where}: it must be a single value")
        return str(self.node.value)

    @property
    def _pairs(self) -> list[tuple[yaml.Node, yaml.Node]]:
        return self.node.value if isinstance(self.node, yaml.MappingNode) else []

    def __getitem__(self, key: str) -> Node:
        found = [Node(value, self.file) for name, value in self._pairs if name.value == key]
        if len(found) != 1:
            raise InputError(f"{found[1].where}: {key} is given twice" if found else f"{self.where}: {key} is missing")
        return found[0]

    def numbers(self, count: int) -> list[float]:
        if len(items := self.items) != count:
            raise InputError(f"{self.where}: it needs {count} numbers, not {len(items)}")
        return [number(item.word, item.where) for item in items]
