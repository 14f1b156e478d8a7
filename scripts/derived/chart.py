"""The chart's version and image, and the plain manifests that it renders."""

import json
import os
import re
import subprocess
from pathlib import Path

import yaml

from derived import text
from doris_admin_operator.api import kinds
from doris_admin_operator.sandbox import binaries

NAME = "doris-admin-operator"
DIRECTORY = f"charts/{NAME}"
_NAMESPACE = "doris-system"


class Chart:
    """The chart in `root`, as it is once it has this version and image."""

    def __init__(self, root: Path, version: str, repository: str | None) -> None:
        self.version = version
        self._directory = root / DIRECTORY
        self._metadata = (self._directory / "Chart.yaml").read_text(encoding="utf-8")
        self._values = (self._directory / "values.yaml").read_text(encoding="utf-8")
        self.repository: str = repository or yaml.safe_load(self._values)["image"]["repository"]
        self.oldest_kubernetes: str = yaml.safe_load(self._metadata)["kubeVersion"].lstrip(">=").removesuffix("-0")

    def files(self) -> text.Files:
        metadata = _set(_set(self._metadata, "version", self.version), "appVersion", f'"{self.version}"')
        return {
            f"{DIRECTORY}/Chart.yaml": metadata,
            f"{DIRECTORY}/values.yaml": _set(self._values, "  repository", self.repository),
        }

    def render(self, **values: object) -> list[kinds.Object]:
        """The objects that the chart renders with these values, sorted, since Helm's order depends on its release."""
        values |= {"crds": {"apply": False}, "image": {"repository": self.repository, "tag": self.version}}
        command = [str(binaries.find("helm")), "template", NAME, str(self._directory), "--values=-"]
        command += [f"--namespace={_NAMESPACE}", f"--kube-version={self.oldest_kubernetes}"]
        command += [f"--kubeconfig={os.devnull}"]
        result = subprocess.run(command, input=json.dumps(values), capture_output=True, encoding="utf-8")
        if result.returncode:
            raise SystemExit(f"The chart does not render: {result.stderr.strip()}")
        objects = [body for body in yaml.safe_load_all(result.stdout) if body]
        for body in objects:
            self._relabel(body)
            if body["kind"] == "Deployment":
                self._relabel(body["spec"]["template"])
        return sorted(objects, key=lambda body: (body["kind"] == "Deployment", body["kind"], body["metadata"]["name"]))

    def manifests(self) -> text.Files:
        """The plain manifests. They have no CRDs, so that `kubectl delete` of them leaves every cluster in place."""
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": _NAMESPACE}}
        kustomization = {
            "apiVersion": "kustomize.config.k8s.io/v1beta1",
            "kind": "Kustomization",
            "resources": ["operator.yaml"],
        }
        return {
            "deploy/manifests/operator.yaml": text.as_yaml(namespace, *self.render()),
            "deploy/manifests/kustomization.yaml": text.as_yaml(kustomization),
        }

    def _relabel(self, body: kinds.Object) -> None:
        labels = body["metadata"]["labels"]
        del labels["app.kubernetes.io/managed-by"]
        labels["app.kubernetes.io/version"] = self.version


def _set(source: str, key: str, value: str) -> str:
    """The YAML text with one key's line changed, so that the file keeps its comments."""
    return re.sub(rf"(?m)^{key}: .*$", lambda _: f"{key}: {value}", source, count=1)
