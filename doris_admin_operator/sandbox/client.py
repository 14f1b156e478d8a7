"""A small client for the sandbox's own API server, and `kubectl` and `helm` aimed at it."""

import base64
import json
import os
import ssl
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import httpx
import yaml

from doris_admin_operator.sandbox import binaries, certificates
from doris_admin_operator.sandbox.errors import SandboxError

Object = dict[str, Any]


class ApiError(SandboxError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


def write_kubeconfig(path: Path, server: str, ca_pem: str, token: str) -> Path:
    cluster = {"server": server, "certificate-authority-data": base64.b64encode(ca_pem.encode()).decode()}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "sandbox", "cluster": cluster}],
        "users": [{"name": "sandbox", "user": {"token": token}}],
        "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
        "current-context": "sandbox",
    }
    return certificates.write_private(path, yaml.safe_dump(config))


class Client:
    """Reads a kubeconfig that the sandbox wrote. Paths are the API's own, such as `/api/v1/namespaces`."""

    def __init__(self, kubeconfig: Path) -> None:
        self.kubeconfig = kubeconfig
        config = yaml.safe_load(kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        self.server: str = cluster["server"]
        self.ca_pem = base64.b64decode(cluster["certificate-authority-data"]).decode()
        self.tls = ssl.create_default_context(cadata=self.ca_pem)
        self.headers = {"Authorization": f"Bearer {config['users'][0]['user']['token']}"}
        self.http = httpx.Client(
            base_url=self.server, verify=self.tls, headers=self.headers, timeout=60, trust_env=False
        )
        self._resources: dict[tuple[str, str], Object] = {}

    def close(self) -> None:
        self.http.close()

    def request(
        self, method: str, path: str, body: object = None, content_type: str = "application/json", **params: str
    ) -> Object:
        content = None if body is None else json.dumps(body)
        response = self.http.request(
            method, path, content=content, params=params or None, headers={"Content-Type": content_type}
        )
        if response.is_error:
            is_status = response.headers.get("Content-Type") == "application/json"
            raise ApiError(response.status_code, response.json()["message"] if is_status else response.text)
        answer: Object = response.json()
        return answer

    def get(self, path: str, **params: str) -> Object | None:
        try:
            return self.request("GET", path, None, **params)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def items(self, path: str, labels: str = "") -> list[Object]:
        return list(self.request("GET", path, labelSelector=labels)["items"])

    def create(self, body: Object, namespace: str = "default") -> Object:
        return self.request("POST", self._collection(body, namespace), body)

    def apply(self, body: Object, namespace: str = "default", manager: str = "sandbox") -> Object:
        """A forced server-side apply that refuses unknown fields. The body's own namespace wins."""
        path = f"{self._collection(body, namespace)}/{body['metadata']['name']}"
        content_type = "application/apply-patch+yaml"
        return self.request(
            "PATCH", path, body, content_type, fieldManager=manager, force="true", fieldValidation="Strict"
        )

    def patch(self, path: str, changes: Object, manager: str = "sandbox") -> Object:
        return self.request("PATCH", path, changes, "application/merge-patch+json", fieldManager=manager)

    def delete(self, path: str) -> None:
        try:
            self.request("DELETE", path)
        except ApiError as error:
            if error.status != 404:
                raise

    def path(self, api_version: str, kind: str, namespace: str = "", name: str = "") -> str:
        root = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
        if (api_version, kind) not in self._resources:
            for resource in (self.get(root) or {}).get("resources", []):
                if "/" not in resource["name"]:
                    self._resources[api_version, resource["kind"]] = resource
        resource = self._resources.get((api_version, kind))
        if resource is None:
            raise ApiError(404, f"the server has no kind {kind} in {api_version}")
        scope = f"/namespaces/{namespace}" if resource["namespaced"] and namespace else ""
        return f"{root}{scope}/{resource['name']}/{name}".rstrip("/")

    def create_namespace(self, name: str) -> None:
        """Creates a namespace that can take pods at once."""
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        self.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}, name)

    def install_crds(self, crds: Iterable[Object]) -> None:
        """Applies the CRDs, and waits until their kinds are served."""
        deadline = time.monotonic() + 60
        for crd in [self.apply(crd) for crd in crds]:
            spec = crd["spec"]
            root, plural = f"/apis/{spec['group']}/{spec['versions'][0]['name']}", spec["names"]["plural"]
            while all(resource["name"] != plural for resource in (self.get(root) or {}).get("resources", [])):
                if time.monotonic() > deadline:
                    raise SandboxError(f"The API server does not serve {crd['metadata']['name']}")
                time.sleep(0.05)

    def service_account_kubeconfig(self, namespace: str, name: str, path: Path) -> Path:
        """Writes a kubeconfig with no more rights than this ServiceAccount has."""
        request = {"spec": {"expirationSeconds": 7 * 24 * 3600}}
        answer = self.request("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token", request)
        return write_kubeconfig(path, self.server, self.ca_pem, answer["status"]["token"])

    def kubectl(self, *arguments: str, stdin: str = "", check: bool = True) -> subprocess.CompletedProcess[str]:
        return self._run("kubectl", arguments, stdin, check)

    def helm(self, *arguments: str, stdin: str = "", check: bool = True) -> subprocess.CompletedProcess[str]:
        return self._run("helm", arguments, stdin, check)

    def _collection(self, body: Object, namespace: str) -> str:
        return self.path(body["apiVersion"], body["kind"], body["metadata"].get("namespace", namespace))

    def _run(self, name: str, arguments: Iterable[str], stdin: str, check: bool) -> subprocess.CompletedProcess[str]:
        # A home of their own keeps the user's caches, plugins and preferences out.
        env = {"PATH": os.environ.get("PATH", ""), "HOME": str(self.kubeconfig.parent)}
        env["KUBECONFIG"] = str(self.kubeconfig)
        command = [str(binaries.find(name)), *arguments]
        result = subprocess.run(command, input=stdin, capture_output=True, text=True, env=env, timeout=300)
        if check and result.returncode:
            raise SandboxError(f"{name} {' '.join(command[1:])} failed: {result.stderr.strip()}")
        return result
