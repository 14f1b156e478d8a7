"""`kubectl doris report`: one archive of what a maintainer would ask for."""

import contextlib
import io
import json
import platform
import tarfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import doris_admin_operator
from doris_admin_operator.api import kinds, names, reading, registry
from doris_admin_operator.api.checks import problems
from doris_admin_operator.api.checks.resource import Relation
from doris_admin_operator.api.kinds import Object
from doris_admin_operator.cli.plugin import output
from doris_admin_operator.cli.plugin.access import connection, observation
from doris_admin_operator.cli.plugin.failure import Failure
from doris_admin_operator.cli.plugin.verbs.report import redaction
from doris_admin_operator.cli.plugin.verbs.status import overview
from doris_admin_operator.plan.facts import logins
from doris_admin_operator.plan.model import memory
from doris_admin_operator.runtime.kube import client, session
from doris_admin_operator.runtime.ports import KubeError, Reader
from doris_admin_operator.runtime.reconcile.observe import members, visits

ReadLog = Callable[[Object, str], str]
"""Takes a pod and one of its containers."""

_OPERATOR = {"app.kubernetes.io/name": "doris-admin-operator", "app.kubernetes.io/component": "operator"}
_OF_MEMBERS = (kinds.STATEFUL_SET, kinds.POD, kinds.CLAIM)
_OWNED = (kinds.SERVICE, kinds.DISRUPTION_BUDGET, kinds.AUTOSCALER)
_LOG_QUERY = {"tailLines": "5000", "limitBytes": str(8 * 2**20)}
_LOG_SECONDS = 30.0


def contents(
    vantage: observation.Vantage, read_log: ReadLog, resource: Object, now: float, *, pod_logs: bool = False
) -> tuple[dict[str, str], list[str]]:
    """The archive's files by name, and what could not be read."""
    key, reader, redactor = connection.key_of(resource), observation.Tolerant(vantage.reader), redaction.Redactor()
    bodies = [resource, *_objects(reader, resource)]
    cleaned = [redactor.object(body) for body in (*bodies, *_events(reader, key, bodies))]
    found = overview.collect(vantage, resource, now, visits.Polled())
    data = {"status.yaml": output.as_data(found)}
    for kind in dict.fromkeys(body["kind"] for body in cleaned):
        data[f"objects/{kind}.yaml"] = [body for body in cleaned if body["kind"] == kind]
    files = {name: output.serialized(redactor.texts_in(value), "yaml") + "\n" for name, value in data.items()}
    texts, failures = dict(_companions(reader, key)), list(found.failures)
    operators = reader.select(kinds.POD, "", _OPERATOR)
    doris_pods = [body for body in bodies if pod_logs and body["kind"] == kinds.POD.name]
    for pod in (*operators, *doris_pods):
        name, container = pod["metadata"]["name"], pod["spec"]["containers"][0]["name"]
        try:
            log = read_log(pod, container)
            texts[f"logs/{name}.log"] = _lines_about(key, log) if pod in operators else log
        except KubeError as error:
            failures.append(f"The log of {name}: {connection.reason(error)}")
    failures += [f"{kind.name} {name or 'list'}: {why}" for (kind, name), why in reader.failures.items()]
    failures += [] if operators else ["The operator's log: none of its pods was found."]
    failures = [redactor.text(failure) for failure in dict.fromkeys(failures)]
    about = {
        "plugin": doris_admin_operator.__version__,
        "python": platform.python_version(),
        "operatorImages": sorted({pod["spec"]["containers"][0]["image"] for pod in operators}),
        "failures": failures,
    }
    files |= {name: redactor.text(text) for name, text in texts.items()}
    return {"about.yaml": output.serialized(about, "yaml") + "\n", **files}, failures


def _objects(reader: Reader, resource: Object) -> Iterator[Object]:
    key = connection.key_of(resource)
    named = {(kinds.SECRET, key.namespace, key.companion(logins.PURPOSE))}
    with contextlib.suppress(problems.Invalid):
        named |= {(each.kind, each.namespace, each.name) for each in reading.read_cluster(resource).references()}
    for kind in _OF_MEMBERS:
        yield from members.select(reader, key, kind)
    for kind in (*_OWNED, *registry.our_kinds(Relation.MADE_FOR_CLUSTER)):
        yield from reader.select(kind, key.namespace, names.owned_labels(key))
    for kind in registry.our_kinds(Relation.NAMES_CLUSTER):
        for body in reader.select(kind, key.namespace, {}):
            # By name alone, since one that gives the wrong kind of cluster may be the very trouble.
            if any(owner.name == key.name for owner in registry.owners(kind, body)):
                yield body
                named |= {(its_kind, key.namespace, name) for its_kind, name in registry.references(kind, body)}
    yield from filter(None, (reader.get(*place) for place in sorted(named, key=repr)))


def _events(reader: Reader, key: kinds.ClusterKey, bodies: Iterable[Object]) -> list[Object]:
    subjects = {(body["kind"], body["metadata"]["name"]) for body in bodies}
    events = reader.select(kinds.EVENT, key.namespace, {})
    ours = [
        each for each in events if (each["involvedObject"].get("kind"), each["involvedObject"].get("name")) in subjects
    ]
    return sorted(ours, key=lambda event: event.get("lastTimestamp") or event.get("eventTime") or "")


def _companions(reader: Reader, key: kinds.ClusterKey) -> Iterator[tuple[str, str]]:
    for purpose in memory.PURPOSE, "audit":
        stored = reader.get(kinds.CONFIG_MAP, key.namespace, key.companion(purpose)) or {}
        yield from ((f"{purpose}/{name}", text) for name, text in (stored.get("data") or {}).items())


def _lines_about(key: kinds.ClusterKey, log: str) -> str:
    """The lines of the operator's log that concern this cluster or none. It serves other people's clusters too."""

    def is_ours(line: str) -> bool:
        try:
            entry = dict(json.loads(line))
        except (TypeError, ValueError, RecursionError):
            return False
        return "cluster" not in entry or (entry.get("namespace"), entry["cluster"]) == (key.namespace, key.name)

    return "".join(filter(is_ours, log.splitlines(keepends=True)))


def log_reader(kube: client.Client) -> ReadLog:
    def read(pod: Object, container: str) -> str:
        path = client.path(kinds.POD, pod["metadata"]["namespace"], pod["metadata"]["name"]) + "/log"
        response = kube.session.open("GET", path, {**_LOG_QUERY, "container": container}, {}, None, _LOG_SECONDS)
        with session.translated("GET", path):
            data = response.data
        if response.status != 200:
            raise session.refusal("GET", path, response.status, data)
        return data.decode(errors="replace")

    return read


def write(path: Path, files: dict[str, str], now: float) -> None:
    folder = path.name.removesuffix(".tar.gz").removesuffix(".tgz")
    created = False
    try:
        with path.open("xb") as file, tarfile.open(fileobj=file, mode="w:gz") as archive:
            created = True
            for name, text in files.items():
                entry, content = tarfile.TarInfo(f"{folder}/{name}"), text.encode(errors="replace")
                entry.size, entry.mtime = len(content), int(now)
                archive.addfile(entry, io.BytesIO(content))
    except OSError as error:
        if created:
            # Half an archive would pass for a report, and be in the way of the next try.
            with contextlib.suppress(OSError):
                path.unlink()
        raise Failure(f"cannot write {path}: {error.strerror}. Choose another --file.") from None
