"""What a podTemplate may not do is refused by name, with the webhook and without it."""

import copy

import pytest

from doris_admin_operator.api import names, reading, validation
from doris_admin_operator.api.checks import template_parts
from tests.render import builders, pod_templates
from tests.render.pod_templates import SHIPPER, doris, mounting, spec

BE = builders.BE
DATA = {
    "persistentVolumes": [{"name": "data", "mountPath": "/d/1", "persistentVolumeClaimSpec": builders.claim_spec()}]
}
OTHER = {"name": "other", "image": "busybox"}


def metadata(**fields):
    return {"podTemplate": {"metadata": fields}}


def errors(body):
    return [str(problem) for problem in validation.validate(body) if not problem.warning]


def mount(path):
    return f"spec.containers[be].volumeMounts[{path}]"


REFUSED = [
    (doris(image="apache/doris:be-4.0.1"), "spec.containers[be].image", "component's image"),
    (doris(command=["sleep"]), "spec.containers[be].command", "init container"),
    (doris(readinessProbe={"periodSeconds": 1}), "spec.containers[be].readinessProbe", "readinessProbePolicy"),
    (doris(lifecycle={}), "spec.containers[be].lifecycle", "stops Doris cleanly"),
    (doris(resources={"limits": {"cpu": 1}}), "spec.containers[be].resources", "requests and limits"),
    (doris(envFrom=[{"secretRef": {"name": "s"}}]), "spec.containers[be].envFrom", "valueFrom"),
    (doris(workingDir="/"), "spec.containers[be].workingDir", "remove it"),
    (doris(env=[{"name": "ENV_FE_ADDR", "value": "x"}]), "spec.containers[be].env[ENV_FE_ADDR]", "feAddress"),
    (doris(env=[{"name": "A"}, {"name": "A"}]), "spec.containers[be].env[A]", "twice"),
    (doris(ports=[{"containerPort": 9050, "hostPort": 1}]), "spec.containers[be].ports[9050]", "heartbeat_service"),
    (doris(volumeMounts=[{"name": "podinfo", "mountPath": "/x"}]), f"{mount('/x')}.name", "this template's"),
    (mounting(f"{BE}/storage/wal"), mount(f"{BE}/storage/wal"), "persistentVolumes"),
    (mounting("/opt"), mount("/opt"), "would hide"),
    (mounting(f"{BE}/conf/be.conf"), mount(f"{BE}/conf/be.conf"), "ConfigMap"),
    (mounting(f"{BE}/lib"), mount(f"{BE}/lib"), "image"),
    (mounting(f"{BE}_prestop.sh"), mount(f"{BE}_prestop.sh"), "image"),
    (mounting("//run/x/../doris-launcher/"), mount("//run/x/../doris-launcher/"), "would hide"),
    (mounting("/d") | DATA, mount("/d"), "would hide /d/1"),
    (mounting("/x", "data") | DATA, "spec.volumes[data]", "choose another"),
    (mounting("/x", "default-storage"), "spec.volumes[default-storage]", "choose another"),
    (
        spec(volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data-shop-be-0"}}]),
        "spec.volumes[v].persistentVolumeClaim.claimName",
        "own claim",
    ),
    (spec(containers=[{"name": "doris", "env": []}]), "spec.containers[doris]", "it is be"),
    (spec(containers=[{"name": "b", "image": "apache/doris:be-4.0.1"}]), "spec.containers[b]", "second Doris"),
    (spec(containers=[{"image": "busybox"}]), "spec.containers[0].name", "required"),
    (spec(containers=[OTHER], initContainers=[OTHER]), "spec.containers[other]", "twice"),
    (spec(containers=[OTHER | {"restartPolicy": "Never"}]), "spec.containers[other].restartPolicy", "Always"),
    (
        spec(containers=[OTHER | {"ports": [{"name": "webserver-port", "containerPort": 80}]}]),
        "spec.containers[other].ports[80].name",
        "choose another",
    ),
    (spec(initContainers=[OTHER | {"name": "check-wal"}]), "spec.initContainers[check-wal]", "operator's"),
    (spec(initContainers=[OTHER | {"name": "be"}]), "spec.initContainers[be]", "operator's"),
    (spec(initContainers=[{"name": "default-init", "$patch": "delete"}]), "spec.initContainers[0].$patch", "directive"),
    (spec(**{"$setElementOrder/containers": []}), "spec.$setElementOrder/containers", "directive"),
    (spec(hostname="a"), "spec.hostname", "own name"),
    (spec(subdomain="a"), "spec.subdomain", "own name"),
    (spec(hostNetwork=True), "spec.hostNetwork", "service"),
    (spec(dnsPolicy="Default"), "spec.dnsPolicy", "dnsConfig"),
    (spec(nodeName="a"), "spec.nodeName", "nodeSelector"),
    (spec(restartPolicy="Never"), "spec.restartPolicy", "hibernate"),
    (spec(activeDeadlineSeconds=5), "spec.activeDeadlineSeconds", "guard"),
    (spec(schedulingGates=[{"name": "a"}]), "spec.schedulingGates", "gate"),
    (spec(terminationGracePeriodSeconds=0), "spec.terminationGracePeriodSeconds", "at least 200"),
    (spec(topologySpreadConstraints=[{"maxSkew": 2}]), "spec.topologySpreadConstraints[0].topologyKey", "required"),
    ({"podTemplate": {"containers": [SHIPPER]}}, "containers", "under metadata or spec"),
    (metadata(finalizers=["a"]), "metadata.finalizers", "remove it"),
    (metadata(labels={"a": "b c"}), "metadata.labels.a", "at most 63"),
    (metadata(labels={names.COMPONENT_LABEL: "x"}), f"metadata.labels[{names.COMPONENT_LABEL}]", "another"),
    (metadata(labels={names.SERVING_LABEL: "x"}), f"metadata.labels[{names.SERVING_LABEL}]", "another"),
    (metadata(annotations={names.LOCATION: "x"}), f"metadata.annotations[{names.LOCATION}]", "operator's"),
    (
        metadata(annotations={names.RECOVERY_ANNOTATION: ""}),
        f"metadata.annotations[{names.RECOVERY_ANNOTATION}]",
        "one",
    ),
]


@pytest.mark.parametrize(("fields", "field", "advice"), REFUSED, ids=[case[1] for case in REFUSED])
def test_it_is_refused_once_by_name_and_cannot_be_run(fields, field, advice):
    body = builders.integrated(be=fields, bePools=[{"name": "a"}])
    named = [error for error in errors(body) if error.startswith(f"spec.beSpec.podTemplate.{field}: ")]
    assert any(advice in error for error in named), errors(body)
    assert not [error for error in errors(body) if "bePools" in error]
    with pytest.raises(reading.Invalid):
        reading.read_cluster(body)


@pytest.mark.parametrize(
    "fields",
    [
        {"podTemplate": pod_templates.full("be")},
        mounting(f"{BE}/log"),
        mounting(f"{BE}/lib/driver.jar"),
        mounting(f"{BE}/storage-of-mine"),
        spec(containers=[{"name": "tail", "image": "apache/doris:be-3.0.8", "command": ["tail"]}]),
        spec(hostname=None, restartPolicy="Always", topologySpreadConstraints=[{"topologyKey": "rack"}]),
    ],
)
def test_what_breaks_no_promise_is_accepted_without_a_word(fields):
    found = validation.validate(builders.integrated(be=fields))
    assert [problem for problem in found if "podTemplate" in problem.field] == []


@pytest.mark.parametrize(("part", "container"), [("ms", "metaservice"), ("fe", "fe"), ("group", "compute")])
def test_a_disaggregated_cluster_has_the_same_rules(part, container):
    assert errors(builders.decoupled(**{part: {"podTemplate": pod_templates.full(container)}})) == []
    (error,) = errors(builders.decoupled(**{part: doris()}))
    assert f"it is {container}," in error


def in_zones(operator, *zones):
    term = {"matchExpressions": [{"key": names.NODE_ZONE_LABEL, "operator": operator, "values": list(zones)}]}
    return spec(
        affinity={"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    )


@pytest.mark.parametrize(
    "fields", [spec(nodeSelector={names.NODE_ZONE_LABEL: "b"}), in_zones("NotIn", "a"), in_zones("In", "b")]
)
def test_a_pool_cannot_be_taken_out_of_its_zone(fields):
    (error,) = errors(builders.integrated(be=fields, bePools=[{"name": "a", "zone": "a"}, {"name": "b", "zone": "b"}]))
    assert error.startswith("spec.bePools[0].podTemplate.") and "out of its zone" in error


def damaged(value):
    """Copies of a value, each with one part of the wrong type."""
    yield from (None, 7, [[]], {"a": {}})
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        for part in damaged(value[key]):
            other = copy.copy(value)
            other[key] = part
            yield other


def test_a_template_of_any_shape_is_refused_or_rendered():
    whole, refused = pod_templates.full("be"), 0
    for template in damaged(whole):
        body = builders.integrated(be={"podTemplate": whole}, bePools=[{"name": "a", "podTemplate": template}])
        try:
            cluster = reading.read_cluster(body)
        except reading.Invalid:
            refused += 1
        else:
            pool = next(group for group in cluster.groups if group.pool)
            assert builders.container((cluster, pool, builders.conf_of(pool)))["name"] == "be"
    assert refused > 100


def test_the_config_maps_and_secrets_that_a_pod_needs_are_found():
    volumes = [
        {"name": "a", "secret": {"secretName": "one"}},
        {"name": "b", "projected": {"sources": [{"configMap": {"name": "two"}}]}},
        {"name": "c", "configMap": {"name": "spare", "optional": True}},
    ]
    env = [{"name": "E", "valueFrom": {"configMapKeyRef": {"name": "four", "key": "k"}}}]
    template = spec(volumes=volumes, containers=[OTHER | {"envFrom": [{"secretRef": {"name": "three"}}], "env": env}])
    assert [(kind.name, name, field) for kind, name, field in template_parts.references(template["podTemplate"])] == [
        ("Secret", "one", "podTemplate.spec.volumes[a].secret"),
        ("ConfigMap", "two", "podTemplate.spec.volumes[b].projected.sources[0].configMap"),
        ("Secret", "three", "podTemplate.spec.containers[other].envFrom[0].secretRef"),
        ("ConfigMap", "four", "podTemplate.spec.containers[other].env[E].valueFrom.configMapKeyRef"),
    ]
