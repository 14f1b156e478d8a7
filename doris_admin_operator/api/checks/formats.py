"""The value types of spec fields. Each constraint here reaches both the CRD's schema and `validate`."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, PlainValidator, StrictInt, StringConstraints, WithJsonSchema

from doris_admin_operator.api import limits
from doris_admin_operator.api.checks import object_names, quantity
from doris_admin_operator.api.kinds import Object

MEANINGS: dict[str, str] = {}
"""What each pattern asks for, in words."""


def matching(pattern: str, meaning: str, max_length: int) -> StringConstraints:
    MEANINGS[pattern] = meaning
    return StringConstraints(pattern=pattern, max_length=max_length)


@dataclass(frozen=True, slots=True)
class Embedded:
    """Marks a field that holds a Kubernetes type, or a list of one, and passes through unchanged."""

    type_name: str
    is_patch: bool = False
    """It is merged over another value, which may hold the required fields."""


def _quantity(value: Any) -> int | str:
    quantity.parse(value)
    return value if isinstance(value, int) else str(value)


# An empty string means unset, as it does to the Apache operator.
ObjectName = Annotated[
    str, matching(f"^({object_names.DNS_NAME})?$", "a Kubernetes name: lower-case letters, digits, '-' and '.'", 253)
]
ShortName = Annotated[
    str, matching(f"^({object_names.DNS_LABEL})?$", "a name of lower-case letters, digits and '-'", 63)
]
Image = Annotated[str, matching(r"^[-A-Za-z0-9_.:/@\[\]]*$", "an image such as apache/doris:be-3.0.8", 1024)]
Host = Annotated[str, matching(r"^[-A-Za-z0-9_.:\[\]]*$", "a host name or an IP address", 253)]
FdbAddress = Annotated[str, matching(r"^[^{}]*$", "a connection string such as doris:id@10.0.0.1:4500", 4096)]
MountPath = Annotated[str, matching(r"^[^:]*$", "a path without ':'", 4096)]
UniqueId = Annotated[
    str,
    matching(
        r"^[a-z]([-_a-z0-9]*[a-z0-9])?$",
        "an id of lower-case letters, digits, '-' and '_' that starts with a letter and ends with a letter or digit",
        63,
    ),
]
PoolName = Annotated[
    str,
    matching(r"^[a-z]([-a-z0-9]*[a-z0-9])?$", "a name of lower-case letters, digits and '-', from a letter on", 63),
]
Zone = Annotated[
    str, matching(r"^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$", "a node's zone label, such as eu-west-1a", 63)
]
Location = Annotated[
    str,
    matching(
        r"^([A-Za-z][_A-Za-z0-9]{0,32})?$", "a Doris tag: a letter and up to 32 letters, digits or '_', and no '-'", 63
    ),
]

Replicas = Annotated[StrictInt, Field(ge=0, le=limits.REPLICAS)]
Count = Annotated[StrictInt, Field(ge=0, le=2**31 - 1)]
Port = Annotated[StrictInt, Field(ge=0, le=65535)]

# No `type`, so that `cpu: 0.5` is accepted as it is in a pod.
Quantity = Annotated[
    int | str,
    PlainValidator(_quantity),
    WithJsonSchema({"x-kubernetes-preserve-unknown-fields": True, "pattern": quantity.PATTERN, "minimum": 0}),
]

Affinity = Annotated[Object | None, Embedded("V1Affinity")]
ClaimSpec = Annotated[Object, Embedded("V1PersistentVolumeClaimSpec")]
PodTemplate = Annotated[Object | None, Embedded("V1PodTemplateSpec", is_patch=True)]
PodSecurityContext = Annotated[Object | None, Embedded("V1PodSecurityContext")]
SecurityContext = Annotated[Object | None, Embedded("V1SecurityContext")]
EnvVars = Annotated[tuple[Object, ...], Embedded("V1EnvVar")]
HostAliases = Annotated[tuple[Object, ...], Embedded("V1HostAlias")]
ObjectReferences = Annotated[tuple[Object, ...], Embedded("V1LocalObjectReference")]
ResourceClaims = Annotated[tuple[Object, ...], Embedded("CoreV1ResourceClaim")]
Tolerations = Annotated[tuple[Object, ...], Embedded("V1Toleration")]
Metrics = Annotated[tuple[Object, ...], Embedded("V2MetricSpec")]
ScalingBehavior = Annotated[Object | None, Embedded("V2HorizontalPodAutoscalerBehavior")]
