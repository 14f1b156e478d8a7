import types

import pytest

from doris_admin_operator.api import names
from doris_admin_operator.doris import statements
from doris_admin_operator.plan.model import memory, steps
from doris_admin_operator.plan.model.reasons import Reason
from doris_admin_operator.runtime.reconcile.act import authors

MANAGED_FIELDS = [
    {"manager": "kubectl-doris", "fieldsV1": {"f:metadata": {"f:annotations": {f"f:{names.REPLACE}": {}}}}},
    {"manager": "flux", "time": "2027-01-01T00:00:00Z", "fieldsV1": {"f:spec": {}}},
]


@pytest.mark.parametrize(
    ("pod", "done", "author"),
    [
        pytest.param("be-1", set(), "kubectl-doris", id="the pod to replace"),
        pytest.param("be-2", set(), "flux", id="another pod"),
        pytest.param("be-1", {"be-1@2"}, "flux", id="a pod that was replaced earlier"),
    ],
)
def test_the_drain_before_a_replacement_is_put_down_to_whoever_asked_for_that(pod, done, author):
    seen = types.SimpleNamespace(
        resource={"metadata": {"managedFields": MANAGED_FIELDS}},
        cluster=types.SimpleNamespace(annotations={names.REPLACE: "be-1@2"}, groups=()),
        memory=memory.Memory(replacements=done),
    )
    statement = statements.decommission_backends([f"{pod}:9050"])
    step = steps.RunSql(reason=Reason.DRAIN, message="", lane="be", statement=statement, members=(pod,))
    assert authors.field_manager(seen, step) == author
