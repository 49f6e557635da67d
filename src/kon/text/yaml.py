"""A YAML reader that never guesses a type: every value is a string, a list or a mapping.

It refuses aliases and deep nesting before they cost any memory.
"""

import math
from collections.abc import Iterator
from typing import Any

import yaml

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MAX_DEPTH = 20
_BOOLEANS = yaml.SafeLoader.bool_values  # true, yes and on, and their opposites


class AliasError(ValueError):
    """The text uses a YAML alias (`*name`), which can expand without limit."""


def load(text: str) -> Any:
    """Read one YAML document. Raises ValueError with the line and the cause."""
    try:
        documents = [each for each in map(_value, _nodes(text)) if each != ""]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"line {line} is not valid YAML ({error.problem})") from None
    except (yaml.YAMLError, UnicodeError):
        raise ValueError("it holds characters that YAML does not allow") from None
    if len(documents) > 1:
        raise ValueError("it holds more than one YAML document")
    return documents[0] if documents else {}


def flatten(text: str) -> dict[str, list[str]]:
    """Map each top-level key to all the strings under it. A key may be repeated.

    A text that is not a YAML mapping gives an empty result. Raises `AliasError`.
    """
    found: dict[str, list[str]] = {}
    try:
        for root in _nodes(text):
            for key, value in root.value if root.id == "mapping" else ():
                found.setdefault(" ".join(_strings(key)), []).extend(_strings(value))
    except AliasError:
        raise
    except (yaml.YAMLError, ValueError):
        return {}
    return found


def convert(key: str, value: Any, kind: type) -> Any:
    """Turn a loaded value into a str, bool, int, float, or tuple of strings."""
    if kind is tuple:
        items = value if isinstance(value, list) else [value]
        if all(isinstance(each, str) for each in items):
            return tuple(items)
    elif isinstance(value, str):
        try:
            result = _BOOLEANS[value.lower()] if kind is bool else kind(value)
            if kind is str or (math.isfinite(result) and result >= 0):
                return result
        except (KeyError, ValueError, OverflowError):
            pass
    wanted = {tuple: "a list", bool: "true or false", int: "a whole number", float: "a number"}
    raise ValueError(f"`{key}` must be {wanted.get(kind, 'text')}")


def _nodes(text: str) -> Iterator[Any]:
    """The root of each document. Raises at an alias, or at nesting that is too deep."""
    depth = 0
    event: Any
    for event in yaml.parse(text, Loader=_LOADER):
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            raise AliasError(f"line {line} has a YAML alias; write the value out")
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH + 1:
            raise ValueError(f"line {line} is nested more than {_MAX_DEPTH} deep")
    return yaml.compose_all(text, Loader=_LOADER)


def _value(node: Any) -> Any:
    if node.id == "scalar":
        return "" if not node.style and node.value in ("~", "null") else node.value
    if node.id == "sequence":
        return list(map(_value, node.value))
    mapping = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if key.id != "scalar":
            raise ValueError(f"line {line} has a bad key")
        if key.value in mapping:
            raise ValueError(f"line {line} repeats the key '{key.value}'")
        mapping[key.value] = _value(value)
    return mapping


def _strings(node: Any) -> list[str]:
    """Every string in a node, or in a mapping's pair of nodes."""
    inner = getattr(node, "value", node)
    return [inner] if isinstance(inner, str) else [s for each in inner for s in _strings(each)]
