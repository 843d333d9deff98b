"""Typed settings from defaults, YAML files and `key=value` overrides, checked before any work.

A config is a dataclass, in a module that imports neither torch, MuJoCo nor Numba. A field's `metadata` may hold `min`
and `max` (inclusive), `above` (exclusive) or `choices`; they apply to each item of a list or dict. One whose
`metadata` has `clears` empties the dict of that name, as earlier layers left it, when it is set. A `check()` method
raises `ValueError` for what spans several fields, starting with the field's name. A `look_up()` method does so for
names in the tables of slower modules, which it imports.
"""

import copy
import dataclasses
import difflib
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, cast, get_args

import yaml
from omegaconf import DictConfig, ListConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, MissingMandatoryValue, OmegaConfBaseException

from icarus_mj.errors import InputError, require_file

Layer = str | PathLike[str] | Mapping[str, Any]  # a YAML file, or what one would hold
MAX_FILE_BYTES, MAX_DEPTH = 1 << 20, 16
_OCTAL = re.compile(r"[-+]?0+[1-7][0-7]+")  # to YAML, and of another value than it seems


@dataclasses.dataclass(frozen=True)
class Keyed[Value]:
    """Settings as something that a cache can hold: they are known by their text."""

    text: str
    value: Value = dataclasses.field(compare=False)


def load_config[Config](schema: type[Config], *layers: Layer, overrides: Iterable[str] = ()) -> Config:
    """The defaults of `schema`, under each YAML file or mapping in turn, under `key=value` overrides."""
    check_config(config := _read(schema, layers, overrides))
    return config


def check_settings(schema: type, *layers: Layer, overrides: Iterable[str] = ()) -> None:
    """Checks each setting alone, for a command that has yet to learn what else they go with."""
    _check_fields(_read(schema, layers, overrides), "")


def _read[Config](schema: type[Config], layers: Iterable[Layer], overrides: Iterable[str]) -> Config:
    read = [
        ("", dict(layer)) if isinstance(layer, Mapping) else (f"{layer}: ", read_yaml(Path(layer))) for layer in layers
    ]
    merged = copy.deepcopy(_merged(cast(type, schema), Keyed(repr(read), read)))
    cleared: set[str] = set()  # the overrides are one layer
    for override in overrides:
        _merge(merged, _parse(override), "", cleared)
    try:
        return cast(Config, OmegaConf.to_object(merged))
    except OmegaConfBaseException as error:
        raise InputError("".join(source for source, _ in read) + _describe(error)) from None


@lru_cache(maxsize=32)
def _merged(schema: type, layers: Keyed[list[tuple[str, Any]]]) -> DictConfig:
    """OmegaConf takes ten times as long to build a config as to copy it, and commands load the same one many times."""
    if not layers.value:
        return OmegaConf.structured(schema)
    merged = copy.deepcopy(_merged(schema, Keyed("[]", [])))
    for source, layer in layers.value:
        _merge(merged, layer, source, set())
    return merged


def to_yaml(config: Any) -> str:
    return OmegaConf.to_yaml(OmegaConf.structured(config))


def check_config(config: Any, prefix: str = "") -> None:
    """Raises `InputError`, naming the key, for an impossible value. The slowest checks come last."""
    _check_fields(config, prefix)
    for method in ("check", "look_up"):
        for part, start in _parts(config, prefix):
            try:
                getattr(part, method, lambda: None)()
            except ValueError as error:
                raise InputError(f"{start}{error}") from None


def _parts(config: Any, prefix: str) -> Iterator[tuple[Any, str]]:
    """The configs within one and then itself, each with the start of its keys."""
    for field in dataclasses.fields(config):
        for value, key in _leaves(getattr(config, field.name), prefix + field.name):
            if dataclasses.is_dataclass(value):
                yield from _parts(value, f"{key}.")
    yield config, prefix


def _leaves(value: Any, key: str) -> Iterator[tuple[Any, str]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _leaves(item, f"{key}.{name}")
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(item, key)
    elif value is not None:
        yield value, key


def _check_fields(config: Any, prefix: str) -> None:
    for part, start in _parts(config, prefix):
        for field in dataclasses.fields(part):
            value, key = getattr(part, field.name), start + field.name
            if isinstance(value, list | dict) and get_args(field.type)[-1:] in ((int,), (float,), (str,)):
                for item in value.values() if isinstance(value, dict) else value:
                    if isinstance(item, list | dict):
                        raise InputError(f"{key} must hold single values, not {item!r}")
            for leaf, name in _leaves(value, key):
                if not dataclasses.is_dataclass(leaf) and (wanted := _unmet(leaf, field.metadata)):
                    raise InputError(f"{name} must be {wanted}, not {leaf!r}")


def _unmet(value: Any, limits: Mapping[str, Any]) -> str | None:
    if isinstance(value, float) and not math.isfinite(value):
        return "finite"
    if "choices" in limits and value not in limits["choices"]:
        return "one of " + ", ".join(map(str, limits["choices"]))
    if "min" in limits and value < limits["min"]:
        return f"at least {limits['min']}"
    if "above" in limits and value <= limits["above"]:
        return f"above {limits['above']}"
    if "max" in limits and value > limits["max"]:
        return f"at most {limits['max']}"
    return None


def read_yaml(path: Path) -> DictConfig:
    require_file(path, MAX_FILE_BYTES, "a config file")
    try:
        data = path.read_bytes()  # given bytes, the YAML reader follows a byte-order mark
        _screen(data, str(path))
        loaded = OmegaConf.load(io.BytesIO(data))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        reason = ", ".join(filter(None, (error.context, error.problem)))
        raise InputError(f"{path}: not valid YAML at line {line}: {reason}") from None
    except yaml.reader.ReaderError:
        raise InputError(f"{path}: not YAML text; save it as UTF-8") from None
    except (OmegaConfBaseException, OSError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
    if not isinstance(loaded, DictConfig):
        raise InputError(f"{path}: expected `key: value` lines, not a list")
    return loaded


def _screen(text: str | bytes, where: str, depth: int = 0) -> None:
    """Refuses what loading would misread, or crash on: it recurses in C."""
    for event in yaml.parse(text, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise InputError(f"{where}: settings may be nested at most {MAX_DEPTH} deep")
        if isinstance(event, yaml.ScalarEvent) and not event.style and _OCTAL.fullmatch(event.value):
            raise InputError(f"{where}: YAML reads {event.value} as octal; leave out the zeros, or put it in quotes")


def _parse(override: str) -> DictConfig:
    key, _, value = override.partition("=")
    if not key or not value:
        raise InputError(f"expected key=value, not {override!r}")
    try:
        _screen(value, key[:80], depth=key.count(".") + 1)
        return OmegaConf.from_dotlist([override])
    except yaml.YAMLError, OmegaConfBaseException:
        raise InputError(f"{key}: cannot read the value {value!r}; put text in quotes") from None


def _merge(merged: DictConfig, layer: Any, source: str, cleared: set[str]) -> None:
    try:
        layer = _with_whole_numbers(OmegaConf.to_container(OmegaConf.create(layer)), OmegaConf.get_type(merged))
        _conform(merged, layer, source, cleared)
        merged.merge_with(layer)
    except OmegaConfBaseException as error:
        raise InputError(source + _describe(error)) from None


def _with_whole_numbers(value: Any, kind: Any) -> Any:
    """`steps: 2e6` is a float to YAML, and OmegaConf takes none for an int."""
    if isinstance(value, dict) and dataclasses.is_dataclass(kind):
        kinds = {field.name: field.type for field in dataclasses.fields(kind)}
        return {name: _with_whole_numbers(item, kinds.get(name)) for name, item in value.items()}
    if isinstance(value, list) and get_args(kind):
        return [_with_whole_numbers(item, get_args(kind)[0]) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() and kind in (int, int | None) else value


def _conform(node: DictConfig, layer: Any, prefix: str, cleared: set[str]) -> None:
    """Takes empty headings, and names a key of the wrong shape, which OmegaConf would not."""
    schema = OmegaConf.get_type(node)
    if not (schema and dataclasses.is_dataclass(schema)):
        for name, value in layer.items():  # a free table, such as a generator's settings: any shape may follow any
            if isinstance(value, float) and value.is_integer() and isinstance(node.get(name), int):
                layer[name] = int(value)
            elif not isinstance(value, dict) and OmegaConf.is_config(node.get(name)):
                del node[name]
        return
    for field in dataclasses.fields(schema):
        if field.name in layer and (table := field.metadata.get("clears")) and prefix + table not in cleared:
            node[table] = {}
            cleared.add(prefix + table)
    for name, value in layer.items():
        child = node[name] if name in node else None  # `get` raises for an unknown key
        if isinstance(child, DictConfig) and isinstance(value, dict):
            _conform(child, value, f"{prefix}{name}.", cleared)
        elif isinstance(child, DictConfig) and value is None:
            layer[name] = {}  # a heading whose lines are all commented out
        elif isinstance(child, DictConfig):
            key = next(iter(child), None)
            example = f"{name}={{KEY: VALUE}}" if key is None else f"{name}.{key!s}={child[key]}".replace(", ", ",")
            raise InputError(f"{prefix}{name} is a group of settings, as in {example}; it cannot be {value!r}")
        elif isinstance(child, ListConfig) and not isinstance(value, list):
            raise InputError(f"{prefix}{name} must be a list such as {child or '[...]'}, not {value!r}")


def _describe(error: OmegaConfBaseException) -> str:
    if isinstance(error, ConfigKeyError | ConfigAttributeError) and dataclasses.is_dataclass(error.object_type):
        known = [field.name for field in dataclasses.fields(error.object_type)]
        close = difflib.get_close_matches(str(error.key), known, n=1)
        hint = f"did you mean {close[0]!r}?" if close else "known keys are " + ", ".join(known)
        return f"unknown key {error.full_key!r}; {hint}"
    if isinstance(error, MissingMandatoryValue):
        return f"{error.full_key} is missing"
    if error.full_key and re.search("Incompatible value 'None'|is not Optional", str(error)):
        return f"{error.full_key} has no value" + "; put a space after the colon" * (":" in str(error.key))
    reason = str(error).splitlines()[0]
    return f"{error.full_key}: {reason}" if error.full_key else reason
