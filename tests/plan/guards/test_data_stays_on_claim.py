from doris_admin_operator.api import kinds
from doris_admin_operator.plan.model import steps
from doris_admin_operator.plan.model.holds import Guard
from tests.e2e import harness_manifests as manifests
from tests.plan import given
from tests.plan.guards.verdicts import ALLOWED, cases, overridden, refused, verdict

GUARD = Guard.DATA_STAYS_ON_CLAIM


def volumes(*listed):
    return given.spec(beSpec={"persistentVolumes": [manifests.volumes(name, path)[0] for name, path in listed]})


def statefulset_changes(step):
    return isinstance(step, steps.Write) and (step.kind, step.name) == (kinds.STATEFUL_SET, "doris-be")


STORAGE = manifests.STORAGE_DIR
CONFIGURED = given.with_be_conf()
PATH_MOVES = CONFIGURED + given.be_conf(f"storage_root_path = {STORAGE}/inner\n")
ON_DEFAULT_CLAIMS = given.integrated(be={"replicas": 3, "persistentVolumes": None})


@cases(
    {
        "a volume for logs is added": (
            given.integrated() + volumes(("storage", STORAGE), ("logs", "/opt/apache-doris/be/log")),
            ALLOWED,
        ),
        "the data volume is renamed": (
            given.integrated() + volumes(("data", STORAGE)),
            refused("doris-be", f"{STORAGE} on the volume storage", "would start empty"),
        ),
        "the data volume is mounted elsewhere": (
            given.integrated() + volumes(("storage", "/data")),
            refused("doris-be", f"Put the volume storage back at {STORAGE}"),
        ),
        "the config changes, and keeps its path": (CONFIGURED + given.be_conf("sys_log_level = WARNING\n"), ALLOWED),
        "the config names another path on the same volume": (
            PATH_MOVES,
            refused("doris-be", "no longer names that path"),
        ),
        "a group on default claims is made ephemeral": (
            ON_DEFAULT_CLAIMS + given.spec(beSpec={"ephemeral": True}),
            refused("doris-be", "Remove beSpec.ephemeral"),
        ),
        "the override leaves the data behind": (
            PATH_MOVES + given.override(GUARD, "doris-be"),
            overridden(GUARD, "doris-be"),
        ),
    }
)
def test_before_a_statefulset_changes(scene, expected):
    assert verdict(scene, GUARD, statefulset_changes) == expected
