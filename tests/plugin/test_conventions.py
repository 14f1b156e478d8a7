"""What a user of kubectl expects of a plugin."""

import subprocess
import sys

import pytest
import yaml

from doris_admin_operator.cli.plugin import completion, history, kubeconfig
from doris_admin_operator.runtime import audit


def write_kubeconfig(path, name, port):
    config = {
        "current-context": name,
        "clusters": [{"name": name, "cluster": {"server": f"https://127.0.0.1:{port}"}}],
        "users": [{"name": name, "user": {"token": "unused"}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": f"of-{name}"}}],
    }
    path.write_text(yaml.safe_dump(config))
    return path


def test_the_first_file_of_kubeconfig_chooses_the_context(tmp_path, monkeypatch):
    first, second = write_kubeconfig(tmp_path / "a", "staging", 1), write_kubeconfig(tmp_path / "b", "production", 2)
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path / 'absent'}:{first}:{second}")

    assert kubeconfig.log_in(None, None).current().namespace == "of-staging"
    assert kubeconfig.log_in(None, "production").current().namespace == "of-production"
    assert kubeconfig.log_in(str(second), None).current().namespace == "of-production"


def test_without_a_kubeconfig_one_line_says_so_and_plan_cannot_tell(offline):
    result = offline("status")
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith("error: there is no kubeconfig")
    assert offline("plan", "-f", "-", stdin="").exit_code == 2


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["re"], ["restart", "replace", "resume", "report", ":4"]),
        (["audit", "--outcome", "f"], ["failed", ":4"]),
        (["plan", "-f", ""], [":0"]),
        (["status", ""], [":4"]),
    ],
)
def test_completion_answers_as_kubectl_asks(words, expected, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["kubectl_complete-doris", *words])
    completion.main()
    assert [line.partition("\t")[0] for line in capsys.readouterr().out.splitlines()] == expected


def test_help_loads_none_of_the_heavy_libraries():
    program = "import sys, doris_admin_operator.cli.plugin; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert {"pydantic", "kubernetes", "httpx", "yaml"}.isdisjoint(loaded)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("1h30m", 94_600), ("1d", 13_600), ("1970-01-02", 86_400), ("1970-01-01T03:00:00+02:00", 3_600)],
)
def test_a_moment_is_a_span_or_a_time(text, seconds):
    assert history.moment(text, 100_000, "--since") == seconds


def test_the_history_is_filtered_by_time_and_outcome():
    records = [
        audit.AuditRecord(str(hour), f"1970-01-01T0{hour}:00:00.000Z", "a", "b", "c", 1, outcome=outcome)
        for hour, outcome in enumerate(["ok", "failed", "ok", "failed"])
    ]
    assert [each.id for each in history.chosen(records, 3600, 7200, ())] == ["1", "2"]
    assert [each.id for each in history.chosen(records, None, None, ("failed",))] == ["1", "3"]
