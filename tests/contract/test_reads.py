import contextlib

import pytest

from doris_admin_operator.doris import errors, health, members, metadata, statements, version


def test_three_followers_have_one_master_and_one_cluster_id(doris):
    frontends = doris.frontends()
    assert [frontend.role for frontend in frontends] == [members.FrontendRole.FOLLOWER] * 3
    assert all(frontend.alive and frontend.joined and frontend.journal_id > 0 for frontend in frontends)
    assert sum(frontend.is_master for frontend in frontends) == 1
    assert len({frontend.cluster_id for frontend in frontends}) == 1
    assert all(version.parse(frontend.version) >= version.Version(2, 1) for frontend in frontends)


def test_an_fe_gives_its_own_view_and_says_which_row_it_is(target, doris):
    local = list(map(members.Frontend.from_row, target.sql("SET forward_to_master = false", "SHOW FRONTENDS")))
    assert {frontend.name for frontend in local} == {frontend.name for frontend in doris.frontends()}
    assert sum(frontend.connected for frontend in local) == 1


def test_backends_report_their_disks_role_and_tablets(target, doris):
    target.until(lambda: all(backend.last_tablet_report for backend in doris.backends()))
    backends = doris.backends()
    assert len({backend.id for backend in backends}) == 4
    for backend in backends:
        assert (backend.alive, backend.decommissioned, backend.shutting_down) == (True, False, False)
        assert (backend.location, backend.compute_only, backend.compute_group_id) == ("default", False, None)
        assert 0 < backend.available_bytes <= backend.total_bytes
        assert 0 <= backend.max_disk_used_percent < 100
        assert version.parse(backend.version)
        assert backend.last_start <= backend.last_tablet_report


def test_a_new_tables_tablets_are_counted_and_healthy(target, doris, create_table):
    before = doris.tablet_health().total
    create_table("t")
    assert doris.tablet_health().total >= before + 4
    assert target.until(lambda: (tablets := doris.tablet_health()).healthy == tablets.total)


def test_our_default_settings_are_doriss(doris):
    assert doris.settings() == health.Settings()


def test_a_setting_changes_and_changes_back(doris, undo):
    undo(statements.set_frontend_config("disable_balance", False))
    doris.execute(statements.set_frontend_config("disable_balance", True))
    assert doris.settings() == health.Settings(disable_balance=True)


def test_http_health_counts_the_backends(doris):
    assert doris.http_health() == health.HttpHealth(4, 4)


def test_an_idle_backend_has_no_wal(target, doris):
    backend = doris.backends()[0]
    if version.parse(backend.version).major < 3:
        pytest.skip("only decoupled clusters are asked, and those begin with 3.0")
    assert metadata.wal_count(target.transport, backend.host, backend.brpc_port) == 0


def test_databases_and_tables_are_listed(doris, database, create_table):
    create_table("b")
    create_table("a")
    doris.execute(statements.create_database(database))
    assert doris.databases() == (database,)
    assert doris.tables(database) == ("a", "b")


def test_a_refusal_leaves_the_connection_usable(doris, unique):
    with pytest.raises(errors.Refused):
        doris.tables(unique())
    assert doris.brokers() == ()


def test_reads_and_changes_take_an_audit_comment(target, unique):
    name = unique()
    with target.login(on_read=lambda sql: contextlib.nullcontext("read-1")) as doris:
        doris.execute(statements.create_database(name), "change-1")
        listed = doris.databases()
        target.sql(f"DROP DATABASE {name} FORCE")
        assert name in listed
        assert len(doris.frontends()) == 3
