"""The chart, rendered by the real helm."""

import functools
import json
import os
import subprocess
from pathlib import Path

import yaml

from doris_admin_operator.sandbox import binaries

ROOT = Path(__file__).resolve().parents[2]
NAME = "doris-admin-operator"
CHART = ROOT / "charts" / NAME
CA = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
MONITORING = {part: {"enabled": True} for part in ("serviceMonitor", "alerts", "dashboard")}


def run(*arguments, stdin=""):
    command = [binaries.find("helm"), *arguments, f"--kubeconfig={os.devnull}"]
    return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")


@functools.cache
def _template(values, release, namespace, kubernetes):
    flags = [f"--namespace={namespace}", f"--kube-version={kubernetes}", "--values=-"]
    return run("template", release, CHART, *flags, stdin=values)


def template(release=NAME, namespace="doris-system", kubernetes="1.34.0", **values):
    return _template(json.dumps(values), release, namespace, kubernetes)


def render(**arguments):
    result = template(**arguments)
    assert result.returncode == 0, result.stderr
    return documents(result.stdout)


def documents(text):
    return [body for body in yaml.safe_load_all(text) if body]


def every(objects, kind):
    return [body for body in objects if body["kind"] == kind]


def only(objects, kind):
    (body,) = every(objects, kind)
    return body


def pod(objects, kind="Deployment"):
    return only(objects, kind)["spec"]["template"]["spec"]


def arguments(objects):
    return pod(objects)["containers"][0]["args"]
