from doris_admin_operator.api import kinds
from doris_admin_operator.plan.model.holds import Guard
from doris_admin_operator.plan.model.reasons import Reason
from tests.plan import given
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, cases, overridden, refused, verdict
from tests.plan.snapshots import DAY, FE

GUARD = Guard.VOLUME_IS_OURS
CLAIM = f"meta-{FE[3]}"


def scale_out_onto_a_claim(age):
    """The claims of the running FEs are 30 days old."""
    return given.integrated() + given.leftover_claim(CLAIM, like=f"meta-{FE[0]}", ago=age) + given.frontends(4)


@cases(
    {
        "the claim is newer than the cluster": (scale_out_onto_a_claim(DAY), ALLOWED),
        "the claim is as old as the cluster": (scale_out_onto_a_claim(30 * DAY), ALLOWED),
        "the claim is older than the cluster": (
            scale_out_onto_a_claim(31 * DAY),
            refused(FE[3], CLAIM, "older than this cluster"),
        ),
        "the override deletes it": (
            scale_out_onto_a_claim(31 * DAY) + given.override(GUARD, FE[3]),
            overridden(GUARD, FE[3]),
        ),
    }
)
def test_before_the_old_claim_of_a_new_frontend_is_deleted(scene, expected):
    assert verdict(scene, GUARD, verdicts.deletion(kinds.CLAIM, CLAIM, Reason.DELETE_VOLUME)) == expected
