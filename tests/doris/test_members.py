import dataclasses

import pytest

from doris_admin_operator.doris import errors, members, version
from tests.doris.scripted import BACKEND, FRONTEND, without

GIB = 1024**3
READERS = [(members.Frontend, FRONTEND), (members.Backend, BACKEND)]


def backend(**cells):
    return members.Backend.from_row(BACKEND | cells)


def test_a_frontend_is_read():
    assert members.Frontend.from_row(FRONTEND) == members.Frontend(
        "fe_1",
        "a-fe-0.a-fe-internal",
        is_master=True,
        cluster_id="77",
        journal_id=1234,
        last_start="2026-01-01 00:00:00",
        version="doris-3.0.3-rc03-43f06a5e26",
        connected=True,
    )


def test_a_backend_is_read():
    assert backend() == members.Backend(
        10002,
        "a-be-0.a-be-internal",
        tablets=22,
        data_bytes=3 * GIB // 2,
        available_bytes=75 * GIB,
        total_bytes=100 * GIB,
        max_disk_used_percent=40.5,
        location="hot",
        last_start="2026-01-01 00:00:00",
        last_tablet_report="2026-01-01 00:01:00",
        version="doris-3.0.3-rc03-43f06a5e26",
    )


@pytest.mark.parametrize(("kind", "row"), READERS)
def test_added_and_reordered_columns_read_the_same(kind, row):
    assert kind.from_row({"New": "x"} | dict(reversed(row.items()))) == kind.from_row(row)


def test_missing_optional_columns_are_unknown():
    read = members.Backend.from_row(without(BACKEND, "NodeRole", "Status", "Version", "ErrMsg", "MaxDiskUsedPct"))
    assert read == dataclasses.replace(
        backend(), compute_only=None, last_tablet_report=None, version=None, max_disk_used_percent=25.0
    )


@pytest.mark.parametrize(
    ("kind", "row", "column"),
    [(members.Frontend, FRONTEND, column) for column in ("Host", "Role", "IsMaster", "Alive", "ClusterId")]
    + [(members.Backend, BACKEND, c) for c in ("Host", "Alive", "SystemDecommissioned", "TabletNum", "Tag")],
)
def test_a_missing_essential_column_is_an_error(kind, row, column):
    with pytest.raises(errors.Malformed, match=f"no column {column}"):
        kind.from_row(without(row, column))


@pytest.mark.parametrize(
    ("column", "cell"),
    [("Alive", "maybe"), ("TabletNum", None), ("TotalCapacity", "1 XB"), ("MaxDiskUsedPct", "NaN %"), ("Tag", "[]")],
)
def test_an_unreadable_cell_is_an_error_that_names_its_column(column, cell):
    with pytest.raises(errors.Malformed, match=column):
        backend(**{column: cell})


def test_json_that_is_nested_without_end_is_unreadable():
    with pytest.raises(errors.Malformed, match="Tag"):
        backend(Tag="[" * 100_000)


@pytest.mark.parametrize(
    ("cell", "size"),
    [("0.000 ", 0), (".000", 0), ("1.000 B", 1), ("2.000 KB", 2048), ("1,500 GB", 3 * GIB // 2), ("1.000 PB", 1024**5)],
)
def test_sizes_are_powers_of_1024_in_any_locale(cell, size):
    assert backend(DataUsedCapacity=cell).data_bytes == size


@pytest.mark.parametrize("unset", [None, "", "\\N", "N/A", "NULL"])
def test_every_spelling_of_null_is_none(unset):
    assert backend(LastStartTime=unset).last_start is None


@pytest.mark.parametrize(("role", "compute_only"), [("mix", False), ("computation", True), ("", None)])
def test_a_dead_backends_role_is_unknown(role, compute_only):
    assert backend(NodeRole=role).compute_only is compute_only


@pytest.mark.parametrize("prefix", ["compute_group", "cloud_cluster"])
def test_a_compute_group_is_read_under_either_name(prefix):
    read = backend(Tag=f'{{"{prefix}_id" : "x1", "{prefix}_name" : "cg1", "location" : "default"}}')
    assert (read.compute_group_id, read.compute_group_name) == ("x1", "cg1")


def test_a_stopping_backend_that_never_reported():
    read = backend(Status='{"lastSuccessReportTabletsTime":"N/A","isShutdown":true}')
    assert (read.shutting_down, read.last_tablet_report) == (True, None)


@pytest.mark.parametrize(("host", "address"), [("10.0.0.1", "10.0.0.1:9050"), ("fd00::1", "[fd00::1]:9050")])
def test_an_address_brackets_ipv6(host, address):
    assert backend(Host=host).address == address


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("doris-3.0.3-rc03-43f06a5e26", "3.0.3"),
        ("doris-2.1.11-97b77e6cda", "2.1.11"),
        ("doris-3.0.6.2-rc01-910c4249c5", "3.0.6"),
        ("selectdb-doris-4.0.1-abc", "4.0.1"),
        ("doris-0.0.0-trunk-abc", "None"),
        (None, "None"),
    ],
)
def test_reported_versions(text, expected):
    assert str(version.parse(text)) == expected


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ("apache/doris:fe-2.1.8", "2.1.8"),
        ("10.1.2.3:5000/doris.be-ubuntu:3.0.3@sha256:12", "3.0.3"),
        ("apache/doris:2.1.0_alpha-fe-x86_64", "2.1.0"),
        ("mine/doris:v4.0.1-patched", "4.0.1"),
        ("10.1.2.3:5000/doris", "None"),
        ("apache/doris:be-latest", "None"),
        ("mine/doris:2026.01.31", "None"),
    ],
)
def test_image_versions(image, expected):
    assert str(version.of_image(image)) == expected


def test_versions_order_by_number():
    assert version.Version(2, 1, 9) < version.Version(2, 1, 10) < version.Version(3, 0, 0)
    assert version.Version(3, 1, 4).line == (3, 1)
