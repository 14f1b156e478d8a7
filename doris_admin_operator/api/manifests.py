"""Reads a file of manifests as people save it, and finds the line of a field."""

import codecs
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from doris_admin_operator.api import limits, problems
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.api.problems import Path, Problem

_MOST_VALUES = 500_000
_DEEPEST = 100
_MERGE = "tag:yaml.org,2002:merge"
_NULL = "tag:yaml.org,2002:null"
_QUOTED_WORD = re.compile(r"(?:(?<=alias)|(?<=handle)) '.*'")
_TYPED = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}


class Unreadable(Exception):
    """The file is not YAML. The message quotes none of it, since it may hold a password."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True, slots=True)
class Manifest:
    body: Object
    repeated_keys: tuple[Problem, ...]
    lines: dict[Path, int] = field(repr=False)

    def line_of(self, path: Path) -> int:
        """The line of that field or, if it is not written, of its nearest parent."""
        return next(self.lines[path[:end]] for end in range(len(path), -1, -1) if path[:end] in self.lines)


def load(content: bytes) -> list[Manifest]:
    """Every document, and every item of a List. An unquoted `{placeholder}` is read as text."""
    if len(content) > limits.MANIFEST_BYTES:
        raise Unreadable(f"the file is larger than the limit of {limits.MANIFEST_BYTES // 2**20} MiB")
    encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    builder = _Builder()
    try:
        documents = yaml.compose_all(content.decode(encoding), yaml.SafeLoader)
        return [builder.manifest(item) for document in documents for item in _items(document)]
    except UnicodeDecodeError as error:
        raise Unreadable("the file is not UTF-8: save it as that", content[: error.start].count(b"\n") + 1) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = _QUOTED_WORD.sub("", error.problem or "")
        raise Unreadable(f"the file is not YAML: {problem}", line) from None
    except (yaml.YAMLError, RecursionError):
        raise Unreadable("the file is not YAML: it has a control character, or is nested too deeply") from None


def _items(document: yaml.Node) -> list[yaml.MappingNode]:
    if document.tag == _NULL:
        return []
    if not isinstance(document, yaml.MappingNode):
        raise Unreadable("a manifest must be a mapping with apiVersion and kind", document.start_mark.line + 1)
    entries = {key.value: value for key, value in document.value if isinstance(key, yaml.ScalarNode)}
    if "kind" in entries and entries["kind"].value == "List" and isinstance(entries.get("items"), yaml.SequenceNode):
        return [item for entry in entries["items"].value for item in _items(entry)]
    return [document]


class _Builder:
    def __init__(self) -> None:
        self.constructor = yaml.constructor.SafeConstructor()
        self.values = 0
        self.lines: dict[Path, int] = {}
        self.repeated: list[Problem] = []

    def manifest(self, node: yaml.MappingNode) -> Manifest:
        self.lines, self.repeated = {(): node.start_mark.line + 1}, []
        return Manifest(self._mapping(node, ()), tuple(self.repeated), self.lines)

    def _value(self, node: yaml.Node, path: Path) -> Any:
        self._count(node, path)
        if isinstance(node, yaml.MappingNode):
            return _placeholder(node) or self._mapping(node, path)
        if isinstance(node, yaml.SequenceNode):
            self.lines.update({(*path, index): item.start_mark.line + 1 for index, item in enumerate(node.value)})
            return [self._value(item, (*path, index)) for index, item in enumerate(node.value)]
        # kubectl leaves dates as text, and knows no base-60 numbers.
        if node.tag not in _TYPED or ":" in node.value:
            return node.value
        try:
            return self.constructor.construct_object(node)
        except (ValueError, KeyError, IndexError):
            return node.value

    def _mapping(self, node: yaml.MappingNode, path: Path) -> Object:
        mapping = {}
        for name, (key, value) in self._entries(node, path).items():
            self.lines[(*path, name)] = key.start_mark.line + 1
            mapping[name] = self._value(value, (*path, name))
        return mapping

    def _entries(self, node: yaml.Node, path: Path) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """The written entries, over those that `<<` merges in."""
        if not isinstance(node, yaml.MappingNode):
            raise Unreadable("only a mapping can be merged with <<", node.start_mark.line + 1)
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        written: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            self._count(key, path)
            if key.tag == _MERGE:
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    merged = self._entries(source, path) | merged
                continue
            name = self._key(key)
            if name in written:
                self.repeated.append(problems.error((*path, name), "is written twice: remove one"))
            written[name] = key, value
        return merged | written

    def _count(self, node: yaml.Node, path: Path) -> None:
        self.values += 1
        if self.values > _MOST_VALUES or len(path) > _DEEPEST:
            raise Unreadable("the file holds too many values, or an alias of itself", node.start_mark.line + 1)

    def _key(self, node: yaml.Node) -> str:
        key = node.value if isinstance(node, yaml.ScalarNode) else _placeholder(node)
        if key is None:
            raise Unreadable("a key must be text", node.start_mark.line + 1)
        return str(key)


def _placeholder(node: yaml.Node) -> str | None:
    """`{name}`, which YAML takes for a mapping with one key and no value."""
    if not isinstance(node, yaml.MappingNode) or not node.flow_style or len(node.value) != 1:
        return None
    key, value = node.value[0]
    if value.tag != _NULL or value.value != "":
        return None
    inner = key.value if isinstance(key, yaml.ScalarNode) else _placeholder(key)
    return None if inner is None else f"{{{inner}}}"
