"""What counts as a change of a component's configuration. Pods carry these digests, so neither may ever change."""

import fnmatch
import hashlib
import json
from collections.abc import Iterable, Sequence

from doris_admin_operator.api.cluster.conf import syntax
from doris_admin_operator.api.cluster.conf.in_force import Settings


def of_settings(settings: Settings, files: Iterable[tuple[str, str]]) -> str:
    """Digest what the component reads, less comments, layout and the files of other components."""
    patterns = settings.layout.also_reads
    others = {name: _content(name, text) for name, text in files if any(fnmatch.fnmatchcase(name, p) for p in patterns)}
    return _digest([settings.main is not None, settings.exported, settings.as_written(), others])[:20]


def of_bytes(files: Sequence[tuple[str, str]]) -> str:
    """Digest a whole ConfigMap. A pod that has no copy of its files may be marked with this."""
    normalized = [(name, text.replace("\r\n", "\n").rstrip("\n")) for name, text in files]
    return _digest(normalized)[:16] if files else ""


def _content(name: str, text: str) -> object:
    if name.endswith(".xml"):
        first, *commented = text.split("<!--")
        plain = first + "".join(part.partition("-->")[2] for part in commented)
        return [part.strip() for part in plain.split("<")]
    if name.endswith(".ini"):
        return [line for line in map(str.strip, text.splitlines()) if line and line[0] not in "#;"]
    return {setting.key: setting.value for setting in syntax.java_properties(text)}


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
