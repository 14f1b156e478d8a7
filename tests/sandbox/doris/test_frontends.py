import pytest

from doris_admin_operator.sandbox.doris import errors
from doris_admin_operator.sandbox.doris.deployment import Deployment
from doris_admin_operator.sandbox.doris.harm import Harm
from doris_admin_operator.sandbox.doris.state import releases
from doris_admin_operator.sandbox.doris.world import World
from tests.sandbox.doris.reading import on_nodes, refused, row


def test_one_frontend_grows_to_three_without_losing_its_quorum(world):
    doris = Deployment(world, frontends=3)
    assert [(fe["Alive"], fe["Join"], fe["IsMaster"]) for fe in doris.sql("SHOW FRONTENDS")] == [
        ("true", "true", "true"),
        ("true", "true", "false"),
        ("true", "true", "false"),
    ]
    assert world.harm() == Harm()


def test_a_follower_that_never_starts_has_no_vote(world):
    doris = Deployment(world, frontends=1)
    doris.sql('ALTER SYSTEM ADD FOLLOWER "fe-9.doris:9010"')
    world.advance(600)
    absent = row(doris, "fe-9")
    assert (absent["Join"], absent["Alive"], absent["LastStartTime"], absent["Version"]) == (
        "false",
        "false",
        None,
        None,
    )
    assert world.harm() == Harm()


def test_of_equal_followers_the_last_address_wins_so_the_first_never_does(doris, world):
    """As three real FEs did in six elections out of six."""
    masters = []
    for _ in range(4):
        doris.restart(doris.master)
        world.advance(60)
        masters.append(doris.master)
    assert masters == ["fe-2", "fe-1", "fe-2", "fe-1"]


def test_the_master_of_two_followers_wins_again(world):
    doris = Deployment(world, frontends=2)
    doris.restart("fe-0")
    world.advance(60)
    assert doris.master == "fe-0"


def test_the_seed_decides_between_followers_that_differ():
    def successor(seed):
        doris = Deployment(World(seed), backends=0)
        doris.world.faults.followers_differ = True
        doris.kill("fe-0")
        doris.wait(lambda: doris.cluster.master)
        assert doris.world.harm() == Harm(master_changes=1)
        return doris.master

    assert {successor(seed) for seed in range(8)} == {"fe-1", "fe-2"}
    assert successor(3) == successor(3)


def test_a_transfer_names_the_next_master_and_the_old_one_exits(doris, world):
    old, name = doris.nodes["fe-0"], row(doris, "fe-1")["Name"]
    with pytest.raises(errors.JournalError, match="only be performed at master"):
        world.transfer_master(doris.nodes["fe-2"].launch.ip, 9010, [name])
    assert (world.transfer_master(old.launch.ip, 9010, [name]), doris.master) == (name, "fe-1")
    world.advance(5)
    assert (old.running, world.harm()) == (False, Harm(master_changes=1))


@pytest.mark.parametrize(("frozen", "answers_for"), [(False, 50), (True, 3600)], ids=["killed", "frozen"])
def test_a_master_goes_on_answering_without_its_followers_while_writes_hang(doris, world, frozen, answers_for):
    stuck_at = journal_id(doris, "fe-0")
    for node in ("fe-1", "fe-2"):
        world.hang(doris.nodes[node]) if frozen else doris.kill(node)
    world.advance(answers_for)
    listed = [(fe["IsMaster"], fe["Alive"]) for fe in doris.sql("SHOW FRONTENDS")]
    assert (listed, journal_id(doris, "fe-0")) == ([("true", "true"), *[("false", "false")] * 2], stuck_at)
    with pytest.raises(errors.Hung):
        doris.sql("CREATE DATABASE late")


def test_without_a_quorum_only_unforwarded_statements_answer(doris, world):
    doris.kill("fe-0", "fe-1")
    world.advance(100)
    with world.login(doris.nodes["fe-2"].launch.ip, 9030, "root", "") as session:
        with refused("Failed to get master client"):
            session.execute("SHOW FRONTENDS")
        session.execute("SET forward_to_master = false")
        assert {fe["IsMaster"] for fe in session.execute("SHOW FRONTENDS").dicts()} == {"false"}
        with refused("Failed to get master client"):
            session.execute('ALTER SYSTEM ADD OBSERVER "x:9010"')
    assert world.harm().seconds_without_quorum == 100


def test_observers_do_not_count_towards_the_quorum(doris, world):
    observers = [doris.add_frontend("OBSERVER") for _ in range(3)]
    doris.wait(lambda: all(observer.ready for observer in observers))
    doris.kill("fe-1", "fe-2")
    assert doris.cluster.master is None


def test_a_master_without_a_quorum_exits_and_the_cluster_recovers_from_a_cold_start(doris, world):
    doris.kill("fe-1", "fe-2")
    world.advance(65)
    assert not doris.nodes["fe-0"].running
    lone = doris.restart("fe-1")
    world.advance(300)
    assert lone.running
    assert [port for port in lone.ports.values() if lone.listens(port)] == [9010]
    doris.restart("fe-2")
    assert doris.wait(lambda: lone.ready) <= 20


def test_a_hung_master_is_replaced_after_a_timeout_and_exits_when_it_wakes(doris, world):
    old = doris.nodes["fe-0"]
    world.hang(old)
    with pytest.raises(errors.Hung):
        doris.sql("SELECT 1", on="fe-0")
    assert doris.wait(lambda: doris.cluster.master) == 30
    world.hang(old, False)
    world.advance(5)
    assert "MASTER to UNKNOWN" in old.exit_reason


def test_a_member_whose_name_does_not_resolve_is_dead(doris, world):
    world.withdraw("fe-2.doris")
    world.advance(10)
    assert "UnknownHostException" in row(doris, "fe-2")["ErrMsg"]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        pytest.param('ADD OBSERVER "fe-1.doris:9010"', "already exists", id="a known address cannot be added"),
        pytest.param('DROP FOLLOWER "fe-7.doris:9010"', "does not exist", id="an unknown one cannot be dropped"),
        pytest.param('DROP OBSERVER "fe-1.doris:9010"', "OBSERVER does not exist", id="the role must match"),
        pytest.param('DROP FOLLOWER "fe-0.doris:9010"', "current master", id="the master cannot be dropped"),
        pytest.param('ADD FOLLOWER "fe-3.doris"', "Invalid host port", id="an address needs a port"),
    ],
)
def test_membership_statements_are_checked(doris, statement, message):
    with refused(message):
        doris.sql(f"ALTER SYSTEM {statement}")


def test_dropping_a_live_follower_is_refused_when_it_would_cost_the_quorum(doris, world):
    doris.kill("fe-2")
    world.advance(10)
    with refused("quorum requirements"):
        on_nodes(doris, "ALTER SYSTEM DROP FOLLOWER", "fe-1")
    on_nodes(doris, "ALTER SYSTEM DROP FOLLOWER", "fe-2")
    assert row(doris, "fe-2") is None


def test_the_second_generation_lets_a_drop_take_the_quorum(world):
    doris = Deployment(world, version="2.1.11")
    doris.kill("fe-2")
    world.advance(10)
    on_nodes(doris, "ALTER SYSTEM DROP FOLLOWER", "fe-1")
    world.advance(10)
    assert world.harm().seconds_without_quorum == 10


def test_a_dropped_frontend_exits_and_returns_only_with_an_empty_volume(doris, world):
    on_nodes(doris, "ALTER SYSTEM DROP FOLLOWER", "fe-2")
    world.advance(5)
    assert "dropped" in doris.nodes["fe-2"].exit_reason
    on_nodes(doris, "ALTER SYSTEM ADD FOLLOWER", "fe-2")
    with_old_metadata = doris.restart("fe-2")
    world.advance(30)
    assert (with_old_metadata.running, with_old_metadata.listens(9030)) == (True, False)
    doris.restart("fe-2", empty=True)
    doris.wait(lambda: row(doris, "fe-2")["Alive"] == "true")


@pytest.mark.parametrize("readmitted", [True, False])
def test_a_switch_decides_whether_an_empty_frontend_is_readmitted(doris, world, readmitted):
    world.faults.readmit_empty_frontends = readmitted
    name = row(doris, "fe-2")["Name"]
    emptied = doris.restart("fe-2", empty=True)
    world.advance(60)
    assert (emptied.ready, row(doris, "fe-2")["Name"]) == (readmitted, name)


def test_an_empty_frontend_that_finds_no_master_founds_a_second_cluster(doris, world):
    doris.kill("fe-1", "fe-2")
    stray = doris.restart("fe-0", empty=True)
    doris.wait(lambda: stray.ready)
    assert row(doris, "fe-0")["ClusterId"] != doris.cluster.id
    on_nodes(doris, "ALTER SYSTEM ADD BACKEND", "be-0")
    world.advance(20)
    assert "invalid cluster id" in row(doris, "be-0")["ErrMsg"]
    assert world.harm().second_clusters == 1


def test_losing_the_only_metadata_loses_every_tablet(world):
    doris = Deployment(world, frontends=1)
    world.destroy_volume(doris.nodes["fe-0"].volumes[0])
    assert (world.harm().metadata_lost, world.harm().tablets_lost) == (1, len(doris.cluster.catalog.tablets))


def test_metadata_recovery_makes_a_lone_follower_the_master(doris, world):
    doris.kill("fe-0", "fe-1", "fe-2")
    survivor = world.start_frontend(doris.nodes["fe-1"].launch, recovery=True)
    doris.wait(lambda: doris.cluster.master is survivor, 60)


def journal_id(doris, node):
    return int(row(doris, node)["ReplayedJournalId"])


def test_a_followers_journal_id_is_a_heartbeat_old(doris, world):
    doris.sql("CREATE DATABASE fresh")
    target = journal_id(doris, "fe-0")
    assert journal_id(doris, "fe-1") < target
    world.advance(10)
    assert journal_id(doris, "fe-1") >= target


def test_a_restarted_frontend_is_alive_before_it_has_caught_up(doris, world):
    doris.kill("fe-1")
    world.advance(600)
    target = journal_id(doris, "fe-0")
    doris.restart("fe-1")
    doris.wait(lambda: row(doris, "fe-1")["Alive"] == "true")
    assert journal_id(doris, "fe-1") < target
    doris.wait(lambda: journal_id(doris, "fe-1") >= target, 30)


def test_a_lagging_frontend_answers_from_the_past_unless_it_forwards(doris, world):
    world.lag(doris.nodes["fe-1"])
    stuck_at = journal_id(doris, "fe-0")
    doris.add_backend()
    world.advance(100)
    assert journal_id(doris, "fe-1") == stuck_at
    with world.login(doris.nodes["fe-1"].launch.ip, 9030, "root", "") as session:
        assert len(session.execute("SHOW BACKENDS").rows) == 6
        session.execute("set @@session.FORWARD_TO_MASTER=OFF")
        assert len(session.execute("SHOW BACKENDS").rows) == 5


def balancing_is_off(doris):
    return doris.sql("SHOW FRONTEND CONFIG LIKE 'disable_balance'")[0]["Value"] == "true"


@pytest.mark.parametrize(("scope", "survives"), [("FRONTEND", False), ("ALL FRONTENDS", True)])
def test_a_setting_outlives_the_master_only_if_it_was_set_everywhere(doris, scope, survives):
    doris.sql(f'ADMIN SET {scope} CONFIG ("disable_balance" = "true")', on="fe-1")
    assert balancing_is_off(doris)
    doris.kill("fe-0")
    doris.wait(lambda: doris.cluster.master)
    assert balancing_is_off(doris) == survives


def test_a_restart_forgets_a_setting(world):
    doris = Deployment(world, frontends=1)
    doris.sql('ADMIN SET ALL FRONTENDS CONFIG ("disable_balance" = "true")')
    restarted = doris.restart("fe-0")
    doris.wait(lambda: restarted.ready)
    assert not balancing_is_off(doris)
    assert world.harm().master_changes == 0


@pytest.mark.parametrize(("version", "starts"), [("4.0.0", True), ("3.1.4", False)])
def test_metadata_can_go_back_a_patch_but_not_a_line(doris, world, version, starts):
    older = doris.restart("fe-1", version=version)
    world.advance(60)
    assert older.ready == starts


def test_upgrading_the_master_first_throws_the_others_out(world):
    doris = Deployment(world, version="3.0.8")
    upgraded = doris.restart("fe-1", version="3.1.0")
    world.advance(60)
    assert upgraded.ready
    world.faults.preferred_master = "fe-1.doris"
    doris.kill("fe-0")
    world.advance(20)
    assert "newer release" in doris.nodes["fe-2"].exit_reason


@pytest.mark.parametrize(
    "change",
    [
        pytest.param({"broken": True}, id="a bad image"),
        pytest.param({"conf": {"query_port": "ninety"}}, id="a port that is no number"),
        pytest.param({"conf": {"query_port": "8030"}}, id="a port used twice"),
        pytest.param({"conf": {"disable_balance": "maybe"}}, id="a flag that is no flag"),
        pytest.param({"conf": {"sandbox_fail_start": "true"}}, id="a failure on request"),
    ],
)
def test_a_bad_launch_exits(doris, world, change):
    process = doris.restart("fe-1", **change)
    world.advance(15)
    assert process.exit_code == 1


@pytest.mark.parametrize(
    ("image", "release"),
    [
        ("apache/doris:fe-2.1.7", (2, 1, 7)),
        ("10.1.2.3:5000/doris/be:3.0.3-rc03@sha256:1.2", (3, 0, 3)),
        ("4.1", (4, 1, 0)),
        ("10.1.2.3:5000/doris:latest", releases.NEWEST),
    ],
)
def test_the_tag_names_the_release(image, release):
    assert releases.named_by(image) == release
