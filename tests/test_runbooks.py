"""Status names guards and reasons, and a person looks them up in docs/runbooks.md."""

import re
from pathlib import Path

import pytest

from doris_admin_operator.api.checks.problems import WarningReason
from doris_admin_operator.plan.model import holds, snapshot
from doris_admin_operator.plan.model.reasons import Reason

ROOT = Path(__file__).parents[1]
PLANNER = "".join(path.read_text() for path in (ROOT / "doris_admin_operator" / "plan").rglob("*.py"))
RUNBOOKS = (ROOT / "docs" / "runbooks.md").read_text()
SECTIONS = dict(re.findall(r"^### (\S+)\n(.*?)(?=^#{2,3} |\Z)", RUNBOOKS, re.MULTILINE | re.DOTALL))


@pytest.mark.parametrize("guard", holds.Guard)
def test_a_guard_has_a_runbook_with_its_override(guard):
    assert f"**Override** `{guard}=" in SECTIONS[guard]


def test_no_runbook_outlives_its_guard():
    assert {name for name in SECTIONS if "_" in name} == set(holds.Guard)


def test_every_reason_that_stalls_a_cluster_has_a_runbook():
    reasons = [Reason[name] for name in re.findall(r"(?:spec_error|needs_attention)\(Reason\.(\w+)", PLANNER)]
    assert reasons
    assert [reason for reason in (*reasons, *snapshot.Cause) if not re.search(rf"\b{reason}\b", RUNBOOKS)] == []
    assert "quorum-lost" in SECTIONS


def test_every_warning_is_in_the_page_on_status():
    warnings = [Reason[name] for name in re.findall(r"(?:\.warn|yield Remark)\(\s*Reason\.(\w+)", PLANNER)]
    page = (ROOT / "docs" / "status.md").read_text()
    assert warnings
    assert [reason for reason in (*warnings, *WarningReason) if f"`{reason}`" not in page] == []
