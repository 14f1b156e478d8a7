"""The plugin's view of an in-process rig."""

from doris_admin_operator.cli.plugin.access import observation
from doris_admin_operator.cli.plugin.verbs.plan import planning
from tests.e2e import harness_manifests as manifests
from tests.proof import rig as rigs
from tests.proof import wiring


def integrated(*companions, tables=({},), **shape):
    return rigs.running(*companions, manifests.doris_cluster(**{"fe": 3, "be": 4, **shape}), tables=tables)


def decoupled(**shape):
    return rigs.running(manifests.disaggregated_cluster(**{"groups": {"cg1": 3, "cg2": 2}, **shape}))


def vantage(rig, reader=None):
    return observation.Vantage(reader or rig.kube, wiring.TappedTransport(rig))


def forecast(rig, edit):
    """Of an edit that is made on a copy, as a dry run would give it."""
    edited = rig.copy()
    edit(edited)
    inputs = [body for kind in ("ConfigMap", "Secret") for body in edited.kube.all(kind).values()]
    return planning.project(vantage(rig), edited.body(), inputs, rig.world.now)


def changes(found):
    """The reasons of a forecast's actions, less those that steer clients around a drain."""
    return [each.reason for each in found.actions if "Service" not in each.message and "clients" not in each.message]
