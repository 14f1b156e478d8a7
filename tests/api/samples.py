"""Manifests that have nothing wrong with them, to change one thing in."""

from pathlib import Path

import pytest

from doris_admin_operator.api import kinds, validation
from doris_admin_operator.cli.plugin.inputs import manifests
from tests import merge_patch

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
CORPUS = SHARED / "corpus" / "apache-operator"
needs_shared = pytest.mark.skipif(not CORPUS.is_dir(), reason="the Apache operator's examples are not in ../shared")


def claim(size="10Gi", **more):
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}, **more}


def volume(size="10Gi", name="data", **more):
    return {"name": name, "persistentVolumeClaimSpec": claim(size, **more)}


def group(unique_id, **more):
    return {"uniqueId": unique_id, "image": "apache/doris:be-3.0.8", **more}


def dcr(name="a", annotations=None, **changes):
    spec = {
        "feSpec": {"replicas": 3, "image": "apache/doris:fe-3.0.8", "persistentVolumes": [volume()]},
        "beSpec": {"replicas": 3, "image": "apache/doris:be-3.0.8", "persistentVolumes": [volume()]},
    }
    return _resource(kinds.DORIS_CLUSTER, name, annotations, merge_patch.merged(spec, changes))


def ddc(name="a", annotations=None, **changes):
    spec = {
        "metaService": {"image": "apache/doris:ms-3.0.8", "fdb": {"address": "d:i@fdb:4500"}},
        "feSpec": {"image": "apache/doris:fe-3.0.8", "persistentVolumes": [{"persistentVolumeClaimSpec": claim()}]},
        "computeGroups": [group("cg_1")],
    }
    return _resource(kinds.DISAGGREGATED_CLUSTER, name, annotations, merge_patch.merged(spec, changes))


def resources_in(path):
    return [manifest for manifest in manifests.load(path.read_bytes()) if validation.is_ours(manifest.body)]


def files(directory):
    return [pytest.param(path, id=path.name) for path in sorted(directory.glob("*.yaml"))]


def _resource(kind, name, annotations, spec):
    metadata = {"name": name, **({"annotations": annotations} if annotations else {})}
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, "spec": spec}
