"""The CustomResourceDefinitions. `python -m doris_admin_operator.api.crds DIR` writes them."""

import copy
import functools
import sys
from pathlib import Path
from typing import Any

import yaml

from doris_admin_operator.api import registry, schema
from doris_admin_operator.api.checks.resource import Column, Resource
from doris_admin_operator.api.kinds import Object

_HEADER = "# Generated from doris_admin_operator/api. Do not edit.\n"
_AGE = Column("Age", ".metadata.creationTimestamp", "date")
_SCALE = {
    "specReplicasPath": ".spec.replicas",
    "statusReplicasPath": ".status.replicas",
    "labelSelectorPath": ".status.selector",
}


def all_crds() -> list[Object]:
    return [copy.deepcopy(_crd(resource)) for resource in registry.RESOURCES]


def files() -> dict[str, str]:
    """The text of each CRD, by its file's name."""
    return {
        f"{crd['metadata']['name']}.yaml": _HEADER + yaml.dump(crd, Dumper=_Dumper, sort_keys=False, width=120)
        for crd in all_crds()
    }


def write(directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for name, text in files().items():
        (directory / name).write_text(text, encoding="utf-8")


@functools.cache
def root_schema(resource: Resource[Any]) -> Object:
    root = {
        "description": resource.description,
        "type": "object",
        "required": ["spec"],
        "properties": {
            "apiVersion": {"description": f"Always {resource.kind.api_version}.", "type": "string"},
            "kind": {"description": f"Always {resource.kind.name}.", "type": "string"},
            "metadata": {"type": "object"},
            "spec": {"description": "What you ask for.", **schema.of_model(resource.spec)},
            "status": {"description": "What the operator sees.", **schema.of_model(resource.status, demanding=False)},
        },
    }
    return schema.with_rules(root, resource.cel_rules)


def _crd(resource: Resource[Any]) -> Object:
    kind = resource.kind
    names = {"kind": kind.name, "listKind": f"{kind.name}List", "plural": kind.plural, "singular": kind.name.lower()}
    short_names = {"shortNames": list(resource.short_names)} if resource.short_names else {}
    columns = [
        {
            "name": column.name,
            "type": column.type,
            "jsonPath": column.json_path,
            **({"priority": 1} if column.wide else {}),
        }
        for column in (*resource.columns, _AGE)
    ]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{kind.group}"},
        "spec": {
            "group": kind.group,
            "names": {**names, **short_names, "categories": ["doris"]},
            "scope": "Namespaced",
            "versions": [
                {
                    "name": kind.version,
                    "served": True,
                    "storage": True,
                    "subresources": {"status": {}, **({"scale": _SCALE} if resource.scalable else {})},
                    "additionalPrinterColumns": columns,
                    "schema": {"openAPIV3Schema": root_schema(resource)},
                }
            ],
        },
    }


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


if __name__ == "__main__":
    write(Path(sys.argv[1]))
