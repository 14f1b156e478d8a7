"""How another resource names its cluster."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from doris_admin_operator.api.checks import formats
from doris_admin_operator.api.checks.base import Spec

ClusterKind = Literal["DorisCluster", "DorisDisaggregatedCluster"]


class ClusterReference(Spec):
    name: Annotated[formats.ObjectName, StringConstraints(min_length=1)] = Field(
        description="The name of a cluster in this namespace."
    )
    kind: ClusterKind = Field("DorisCluster", description="Its kind.")
