"""A group gets smaller claim templates only if its data would fit on them."""

from doris_admin_operator.api import kinds
from doris_admin_operator.doris import members
from doris_admin_operator.plan.model.holds import Guard
from doris_admin_operator.plan.model.reasons import Reason
from tests.e2e import harness_manifests as manifests
from tests.plan import given
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, cases, refused, verdict, waits

GUARD, GIB = Guard.NEW_CLAIMS_FIT, 2**30


def storage(size, storage_class=None, backends=3):
    volumes = manifests.volumes("storage", manifests.STORAGE_DIR, size, storage_class)
    filled = given.every_member(members.Backend, data_bytes=40 * GIB, available_bytes=60 * GIB)
    return given.integrated(be=backends) + filled + given.spec(beSpec={"persistentVolumes": volumes})


def metadata(size, used):
    volumes = manifests.volumes("meta", manifests.META_DIR, size)
    reading = given.answer("frontend_metadata_bytes", {"fe": used} if isinstance(used, int) else used)
    return given.integrated() + reading + given.spec(feSpec={"persistentVolumes": volumes})


def new_templates(statefulset):
    return verdicts.deletion(kinds.STATEFUL_SET, statefulset, Reason.UPDATE)


@cases(
    {
        "the data fits below the watermark": (storage("50Gi"), ALLOWED),
        "it fits only above the watermark": (
            storage("45Gi"),
            refused("doris-be", "holds 120.0 GiB", "114.8 GiB", "85% watermark"),
        ),
        "only the class changes": (storage("100Gi", "fast") + given.outage(), ALLOWED),
        "Doris cannot be read": (storage("50Gi") + given.outage(), waits("doris-be", "Doris cannot be read")),
        "the override moves them anyway": (storage("45Gi") + given.override(GUARD, "doris-be"), ALLOWED),
    }
)
def test_before_the_backends_get_smaller_claims(scene, expected):
    assert verdict(scene, GUARD, new_templates("doris-be")) == expected


@cases(
    {
        "the metadata fits twice": (metadata("20Gi", 10 * GIB), ALLOWED),
        "a checkpoint would not fit": (metadata("20Gi", 11 * GIB), refused("doris-fe", "up to 22.0 GiB")),
        "its size cannot be read": (metadata("20Gi", given.TIMED_OUT), waits("doris-fe", "it timed out")),
    }
)
def test_before_the_fes_get_smaller_claims(scene, expected):
    assert verdict(scene, GUARD, new_templates("doris-fe")) == expected
