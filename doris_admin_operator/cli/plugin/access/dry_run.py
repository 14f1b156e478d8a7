"""What the API server would store for a manifest, with its defaults and admission, and without storing it."""

import json
import uuid

from doris_admin_operator.api import kinds
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.runtime.kube import client
from doris_admin_operator.runtime.ports import KubeError

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
MERGE_PATCH = "application/merge-patch+json"

_QUERY = {"dryRun": "All", "fieldValidation": "Strict"}
_CLIENT_SIDE = "kubectl-client-side-apply"
_HELM = "helm"
_SERVER_SET = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")


def apply(kube: client.Client, manifest: Object, stored: Object | None, manager: str | None = None) -> Object:
    """The object as applying the manifest would leave it.

    The way that the object was last applied decides what becomes of the fields that the manifest leaves out.
    """
    body = {key: value for key, value in manifest.items() if key != "status"}
    body["metadata"] = {key: value for key, value in body["metadata"].items() if key not in _SERVER_SET}
    kind, namespace = kinds.of(body), body["metadata"]["namespace"]
    if stored is None:
        return _create(kube, body)
    target = client.path(kind, namespace, body["metadata"]["name"])
    if manager := manager or _applier(stored):
        query = {**_QUERY, "fieldManager": manager, "force": "true"}
        return kube.session.call("PATCH", target, query, body, "application/apply-patch+yaml")
    query = {**_QUERY, "fieldManager": _CLIENT_SIDE}
    return kube.session.call("PATCH", target, query, _with_removals(body, _last_applied(stored)), MERGE_PATCH)


def _create(kube: client.Client, body: Object) -> Object:
    try:
        target = client.path(kinds.of(body), body["metadata"]["namespace"])
        return kube.session.call("POST", target, {**_QUERY, "fieldManager": _CLIENT_SIDE}, body)
    except KubeError as error:
        if error.status != 404 or "namespaces" not in str(error).partition("404")[2]:
            raise
    # Its namespace comes with it. The server cannot judge it yet, and the offline checks must do.
    return body | {"metadata": body["metadata"] | {"uid": str(uuid.uuid4()), "generation": 1}}


def _applier(stored: Object) -> str | None:
    """Who applies it on the server's side, such as Flux: the manager with the most fields, if that one applies."""
    entries = [entry for entry in stored["metadata"].get("managedFields") or () if not entry.get("subresource")]
    appliers = [entry for entry in entries if entry["operation"] == "Apply"]
    if not appliers:
        return None
    candidates = [*appliers, *(entry for entry in entries if LAST_APPLIED in json.dumps(entry.get("fieldsV1")))]
    largest = max(candidates, key=lambda entry: len(json.dumps(entry.get("fieldsV1"))))
    return largest["manager"] if largest["operation"] == "Apply" else None


def _last_applied(stored: Object) -> Object:
    for entry in stored["metadata"].get("managedFields") or ():
        if entry["manager"] == _HELM:
            return {key: value for key, value in _fields(entry.get("fieldsV1") or {}).items() if key != "metadata"}
    try:
        return dict(json.loads((stored["metadata"].get("annotations") or {}).get(LAST_APPLIED, "{}")))
    except (TypeError, ValueError, RecursionError):
        return {}


def _fields(managed: Object) -> Object:
    return {key.removeprefix("f:"): _fields(value) for key, value in managed.items() if key.startswith("f:")}


def _with_removals(body: Object, before: Object) -> Object:
    """kubectl's merge patch: the manifest, and a null for what only its last version had."""
    patch: Object = {}
    for key in {**before, **body}:
        old, new = before.get(key), body.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            patch[key] = _with_removals(new, old)
        elif key in ("annotations", "labels") and "name" in body and isinstance(old, dict):
            # Those that others have set, such as a pause, stay.
            patch[key] = dict.fromkeys(old)
        elif key not in _SERVER_SET or key in body:
            patch[key] = new
    return patch
