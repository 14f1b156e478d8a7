"""The DorisScaler, which an autoscaler scales in place of a StatefulSet."""

from pydantic import Field

from doris_admin_operator.api.checks import formats
from doris_admin_operator.api.checks.base import Model, Spec


class ScalerSpec(Spec):
    replicas: formats.Replicas = Field(0, description="How many pods the group should have. A scale-in drains first.")


class ScalerStatus(Model):
    replicas: int = Field(0, description="How many pods the group has now, those that are draining included.")
    selector: str = Field("", description="The label selector of the group's pods, for the autoscaler's metrics.")
