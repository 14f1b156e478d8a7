"""Reads a file of manifests as people save it, and finds the line of a field."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from doris_admin_operator.api import limits
from doris_admin_operator.api.checks import problems
from doris_admin_operator.api.checks.problems import Path, Problem
from doris_admin_operator.api.kinds import Object

_MOST_VALUES = 500_000
_DEEPEST = 100
_LONGEST_NUMBER = 400
_MERGE = "tag:yaml.org,2002:merge"
_NULL = "tag:yaml.org,2002:null"
_QUOTED_WORD = re.compile(r"(?:(?<=alias)|(?<=handle)) '.*'")
_TYPED = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}
_DECIMAL = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]{1,2})?$")
_JOINED_FILE = re.compile("^(---.*\n)\ufeff", re.MULTILINE)
_JSON_BLANKS = re.compile(r"[ \t\r\n]*")
_JSON_ESCAPE = re.compile(r"(\\ud[89ab]..\\ud[c-f]..)|\\.", re.IGNORECASE)
_SLIPS = {
    "```": "Remove the Markdown fence.",
    "\N{NO-BREAK SPACE}": "Line {line} has a no-break space: type a plain one.",
    r"^ *\t": "Indent with spaces, not tabs.",
    r"\{\{": "If this is a template, render it first.",
}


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
    """Reads every document, and every item of a List. An unquoted `{placeholder}` is read as text."""
    if len(content) > limits.MANIFEST_BYTES:
        raise Unreadable(f"the file is larger than the limit of {limits.MANIFEST_BYTES // 2**20} MiB")
    text = _text(content)
    try:
        return _parse(text)
    except Unreadable as error:
        raise Unreadable(f"{error}{_likely_slip(text, error.line)}", error.line) from None


def _parse(text: str) -> list[Manifest]:
    builder = _Builder()
    try:
        documents = _Composer(_json_as_yaml(text)).documents()
        return [builder.manifest(item) for document in documents for item in _items(document)]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = _QUOTED_WORD.sub("", error.problem or "")
        if error.context == "while scanning a quoted scalar" and error.context_mark:
            problem += f" in the quotes that open on line {error.context_mark.line + 1}"
        elif error.context == "while parsing a quoted scalar":
            problem = "a backslash in double quotes starts an escape: double it, or use single quotes"
        raise Unreadable(f"the file is not YAML: {problem}", line) from None
    except RecursionError:
        raise Unreadable("the file is nested too deeply, or holds an alias of itself") from None


def _text(content: bytes) -> str:
    """The text as PyYAML decodes it, without the byte-order marks of the file and of those that were joined to it."""
    try:
        text = _Reader(content).prefix(len(content))
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise Unreadable("the file is not UTF-8: save it as that", line) from None
    # PyYAML ends its text with a NUL.
    return _JOINED_FILE.sub(r"\1", text.removeprefix("\ufeff").removesuffix("\0"))


class _Reader(yaml.reader.Reader):
    def check_printable(self, data: str) -> None:
        """Refuses a control character by its line, where PyYAML would give an offset."""
        if control := self.NON_PRINTABLE.search(data):
            fix = "save the file as UTF-8" if control[0] == "\0" else "remove it"
            line = data.count("\n", 0, control.start()) + 1
            raise Unreadable(f"the line has the control character U+{ord(control[0]):04X}: {fix}", line)


def _likely_slip(text: str, line: int) -> str:
    """A hint at what pasting has left on that line or the one before, since YAML may notice it a line late."""
    nearby = list(enumerate(text.splitlines(), 1))[max(line - 2, 0) : line]
    hints = (
        hint.format(line=number)
        for number, written in reversed(nearby)
        for slip, hint in _SLIPS.items()
        if re.search(slip, written)
    )
    return next((f". {hint}" for hint in hints), "")


def _json_as_yaml(text: str) -> str:
    """Rewrites the JSON that is not YAML: objects in a row, as jq prints them, and characters escaped as a pair."""
    documents: list[str] = []
    decoder, end = json.JSONDecoder(), 0
    while (gap := _JSON_BLANKS.match(text, end)) and text.startswith("{", gap.end()):
        try:
            end = decoder.raw_decode(text, gap.end())[1]
        except ValueError:
            return text
        newlines = max(gap[0].count("\n"), 1 if documents else 0)
        documents.append("\n" * newlines + "--- " + text[gap.end() : end])
    if text[end:].strip():
        return text
    return _JSON_ESCAPE.sub(lambda match: json.loads(f'"{match[1]}"') if match[1] else match[0], "".join(documents))


class _Composer(yaml.composer.Composer, yaml.resolver.Resolver):
    """PyYAML's composer on libyaml's parser.

    That parser takes tabs where kubectl's does. libyaml's own composer would overflow the stack on deep nesting.
    """

    def __init__(self, text: str) -> None:
        yaml.composer.Composer.__init__(self)
        yaml.resolver.Resolver.__init__(self)
        parser = yaml.CSafeLoader(text)
        self.check_event, self.peek_event, self.get_event = parser.check_event, parser.peek_event, parser.get_event

    def documents(self) -> Iterator[yaml.Node]:
        while self.check_node() and (node := self.get_node()):
            yield node


# kubectl also reads y and n as booleans, and 1e3 and 089 as numbers.
_Composer.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile("[yYnN]$"), list("yYnN"))
_Composer.add_implicit_resolver("tag:yaml.org,2002:float", _DECIMAL, list("-+.0123456789"))


class _Constructor(yaml.constructor.SafeConstructor):
    bool_values = yaml.constructor.SafeConstructor.bool_values | {"y": True, "n": False}


def _items(document: yaml.Node) -> list[yaml.MappingNode]:
    if document.tag == _NULL:
        return []
    if not isinstance(document, yaml.MappingNode):
        raise Unreadable("a manifest must be a mapping with apiVersion and kind", document.start_mark.line + 1)
    entries = {key.value: value for key, value in document.value if isinstance(key, yaml.ScalarNode)}
    is_list = isinstance(entries.get("kind"), yaml.ScalarNode) and entries["kind"].value.endswith("List")
    if is_list and isinstance(entries.get("items"), yaml.SequenceNode):
        return [item for entry in entries["items"].value for item in _items(entry)]
    return [document]


class _Builder:
    def __init__(self) -> None:
        self.constructor = _Constructor()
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
        if node.tag not in _TYPED or ":" in node.value or len(node.value) > _LONGEST_NUMBER:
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
                fix = "put --- between manifests" if (*path, name) == ("kind",) else "remove one"
                self.repeated.append(problems.error((*path, name), f"is written twice: {fix}"))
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
    """The text of a `{name}`, which YAML takes for a mapping with one key and no value, or else None."""
    if not isinstance(node, yaml.MappingNode) or not node.flow_style or len(node.value) != 1:
        return None
    key, value = node.value[0]
    if value.tag != _NULL or value.value != "":
        return None
    inner = key.value if isinstance(key, yaml.ScalarNode) else _placeholder(key)
    return None if inner is None else f"{{{inner}}}"
