"""Reads YAML so that text stays as it was typed and every value knows its line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from turnout._core.errors import ConfigError
from turnout._release.schema import Location

MAX_BYTES = 2_000_000
MAX_VALUES = 500_000
_TAG = "tag:yaml.org,2002:"
# YAML 1.1 also reads 012345 as octal and 12:30 as base 60, which would corrupt codes and times.
_DECIMAL = re.compile(r"[-+]?(0|[1-9][0-9_]*)?(\.[0-9]*([eE][-+][0-9]+)?)?")
_TAIL = re.compile(r"(?: #[^\s#](?:(?![ \t]#)[^\r\n\0])*)+")


class Unquoted(str):
    """A number, boolean or null without quotes: text where the format wants text, else its `value`.

    So is text with a `tail`: the end of its line that YAML takes for a comment, though "#" starts a word.
    """

    value: object
    tail = ""
    place = ""


def as_data(tree: Any) -> Any:
    """The tree with each unquoted scalar read as its value."""
    if isinstance(tree, dict):
        return {key: as_data(item) for key, item in tree.items()}
    if isinstance(tree, list):
        return [as_data(item) for item in tree]
    return tree.value if isinstance(tree, Unquoted) else tree


@dataclass(frozen=True)
class Entry:
    """One item of a file's top-level list."""

    tree: Any
    node: yaml.Node

    def line_of(self, location: Location = ()) -> int:
        """The line of a place in the entry, or of the nearest place around it that exists."""
        node, line = self.node, self.node.start_mark.line
        for part in location:
            if isinstance(node, yaml.SequenceNode) and isinstance(part, int):
                node = node.value[part]
                line = node.start_mark.line
            elif isinstance(node, yaml.MappingNode):
                pair = next((pair for pair in node.value if pair[0].value == part), None)
                if pair is None:
                    break
                node, line = pair[1], pair[0].start_mark.line
        return line + 1


def read_entries(path: Path) -> Iterator[Entry]:
    """The items of every document in the file; a mistake is a `ConfigError` with its line."""
    builder = _TreeBuilder(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"{path}: larger than {MAX_BYTES:,} bytes. Split it into several files.")
        for document in yaml.compose_all(path.read_bytes(), yaml.SafeLoader):
            if document.tag == f"{_TAG}null":
                continue
            for node in document.value if isinstance(document, yaml.SequenceNode) else [document]:
                yield Entry(builder.build(node), node)
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read ({error.strerror}).") from None
    except yaml.reader.ReaderError as error:
        raise ConfigError(
            f"{path}: position {error.position}: {error.reason}. Save the file as UTF-8 text."
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        start = f" ({error.context}, line {error.context_mark.line + 1})" if error.context_mark else ""
        raise ConfigError(f"{path}:{line}: {error.problem}{start}.") from None
    except RecursionError:
        raise ConfigError(f"{path}: nested too deeply, or an alias contains itself.") from None


def _mistake(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


class _TreeBuilder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._values = 0
        self._constructor = yaml.constructor.SafeConstructor()

    def build(self, node: yaml.Node) -> Any:
        self._values += 1
        if self._values > MAX_VALUES:
            raise _mistake(node, f"the file's aliases expand to more than {MAX_VALUES:,} values")
        if not node.tag.startswith(_TAG) or "python/" in node.tag:
            raise _mistake(node, 'tags are not supported. Put text that starts with "!" in quotes')
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node)
        if isinstance(node, yaml.SequenceNode):
            _refuse_split_amounts(node)
            return [self.build(item) for item in node.value]
        return self._scalar(node)

    def _mapping(self, node: yaml.MappingNode) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _mistake(key, "a key must be text. Put text that holds braces in quotes")
            if key.tag == f"{_TAG}merge":
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(source, yaml.MappingNode):
                        raise _mistake(key, '"<<" takes a mapping or a list of mappings')
                    merged = {**self.build(source), **merged}
            elif key.value in own:
                raise _mistake(key, f'the key "{key.value}" appears twice. Keep one')
            else:
                own[key.value] = self.build(value)
        return {**merged, **own}

    def _scalar(self, node: yaml.Node) -> str | None:
        kind = node.tag.removeprefix(_TAG)
        if kind == "null" and not node.value:
            return None
        scalar, tail = Unquoted(node.value), _tail(node)
        if kind in ("null", "bool") or (kind in ("int", "float") and _DECIMAL.fullmatch(node.value)):
            try:
                scalar.value = self._constructor.construct_object(node)
            except (KeyError, IndexError, ValueError):
                raise _mistake(node, f"this is not a valid {kind}. Put it in quotes") from None
        elif tail:
            scalar.value = str(node.value)
        else:
            return str(node.value)
        scalar.tail, scalar.place = tail, f"{self._path}:{node.end_mark.line + 1}"
        return scalar


def _tail(node: yaml.Node) -> str:
    is_plain = isinstance(node, yaml.ScalarNode) and not node.style
    found = _TAIL.match(node.end_mark.buffer or "", node.end_mark.pointer) if is_plain else None
    return found[0].rstrip() if found else ""


def _refuse_split_amounts(node: yaml.SequenceNode) -> None:
    """`[R$ 1.250,00]` is two items to YAML, and would silently check less than its author meant."""
    for left, right in zip(node.value, node.value[1:], strict=False):
        if (
            left.tag in (f"{_TAG}str", f"{_TAG}float")
            and right.start_mark.index == left.end_mark.index + 1
            and not left.style
            and left.value[-1].isdigit()
            and isinstance(right, yaml.ScalarNode)
            and re.fullmatch(r"\d\d( .*)?", right.value)
        ):
            raise _mistake(left, "a comma splits this amount into two list items. Put it in quotes")
