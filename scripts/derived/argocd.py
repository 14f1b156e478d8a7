"""The health check, as a patch for Argo CD's ConfigMap."""

from pathlib import Path

from derived import text
from doris_admin_operator.api import kinds


def files(root: Path, crds: list[kinds.Object]) -> text.Files:
    script = (root / "deploy/argocd/health.lua").read_text(encoding="utf-8")
    keys = [f"resource.customizations.health.{crd['spec']['group']}_{crd['spec']['names']['kind']}" for crd in crds]
    patch = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}}
    return {"deploy/argocd/argocd-cm.yaml": text.as_yaml(patch | {"data": dict.fromkeys(keys, script)})}
