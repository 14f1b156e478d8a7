"""`kubectl doris validate`."""

from collections.abc import Iterable

from doris_admin_operator.api import validation
from doris_admin_operator.cli.plugin import output
from doris_admin_operator.cli.plugin.inputs import files
from doris_admin_operator.plan.model import wording


def run(paths: list[str], recursive: bool, strict: bool, form: str | None) -> bool:
    """Prints what is wrong with the files, and returns whether they pass."""
    documents, findings = files.read(paths, recursive)
    findings += [finding for document in documents for finding in files.check(document, documents)]
    ours = [document.title for document in documents if validation.is_ours(document.body)]
    if not documents and not findings:
        findings.append(files.Finding(", ".join(paths), None, "error", "there is no manifest in it"))
    passes = not any(finding.is_error or strict for finding in findings)
    summary = _summary(len(ours), len(documents) - len(ours), findings)
    text = [*map(str, findings), f"{output.styled('Valid' if passes else 'Not valid', bold=True)}: {summary}."]
    output.emit({"valid": passes, "resources": ours, "findings": findings}, form, text)
    return passes


def _summary(ours: int, others: int, findings: Iterable[files.Finding]) -> str:
    severities = [finding.severity for finding in findings]
    counts = {"other manifest": others, "error": severities.count("error"), "warning": severities.count("warning")}
    return ", ".join(
        [wording.count(ours, "Doris resource"), *(wording.count(n, noun) for noun, n in counts.items() if n)]
    )
