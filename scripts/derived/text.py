"""YAML as the generated files have it."""

import yaml

from doris_admin_operator.api import kinds

Files = dict[str, str]

NOTICE = "Written by scripts/generate.py. Do not edit."


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def as_yaml(*documents: kinds.Object) -> str:
    return f"# {NOTICE}\n" + yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=120, allow_unicode=True)
