from doris_admin_operator.api import kinds
from doris_admin_operator.doris import members
from doris_admin_operator.plan.model.holds import Guard
from tests.plan import given
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, NOT_PLANNED, Saying, cases, overridden, refused, verdict
from tests.plan.snapshots import BE, FE

GUARD = Guard.PORT_IS_KEPT
CONFIGURED = given.with_be_conf()
PORT_MOVES = CONFIGURED + given.be_conf("heartbeat_service_port = 9051\n")
FE_BY_IP = given.integrated() + given.known_by_ip(FE[1])


def new_template(step):
    return "template" in verdicts.written_spec(step, kinds.STATEFUL_SET, "doris-be")


@cases(
    {
        "a port that is no part of the address moves": (CONFIGURED + given.be_conf("webserver_port = 8041\n"), ALLOWED),
        "the heartbeat port moves": (
            PORT_MOVES,
            refused(BE[2], "at heartbeat_service_port 9050, and would lose it at 9051"),
        ),
        "Doris knows the backends at the new port": (
            PORT_MOVES + given.every_member(members.Backend, heartbeat_port=9051),
            ALLOWED,
        ),
        "the heartbeat port moves while Doris cannot be read": (
            PORT_MOVES + given.outage(),
            refused(BE[2], "keeps heartbeat_service_port 9050"),
        ),
        "the override moves it": (PORT_MOVES + given.override(GUARD, BE[2]), overridden(GUARD, BE[2])),
    }
)
def test_before_a_template_changes(scene, expected):
    assert verdict(scene, GUARD, new_template) == expected


@cases(
    {
        "it would come back at its port": (given.integrated() + given.out_of_date(BE[2]), ALLOWED),
        "it would come back at another port": (
            given.integrated() + given.out_of_date(BE[2]) + given.member(BE[2], heartbeat_port=9051),
            refused(BE[2], "at heartbeat_service_port 9051, and would lose it at 9050"),
        ),
        "it goes by IP, and registers again at a new one": (
            given.integrated() + given.out_of_date(BE[2]) + given.known_by_ip(BE[2]),
            ALLOWED,
        ),
    }
)
def test_before_a_backend_restarts(scene, expected):
    assert verdict(scene, GUARD, verdicts.restart(BE[2])) == expected


@cases(
    {
        "Doris knows it by its host name": (given.integrated() + given.out_of_date(FE[1]), ALLOWED),
        "Doris knows it by its IP": (
            FE_BY_IP + given.out_of_date(FE[1]),
            refused(FE[1], "knows it by its IP", "enable_fqdn_mode"),
        ),
        "it goes by IP, and has no metadata to keep": (
            given.integrated(persistent=False) + given.known_by_ip(FE[1]) + given.out_of_date(FE[1]),
            ALLOWED,
        ),
        "the override restarts it": (
            FE_BY_IP + given.out_of_date(FE[1]) + given.override(GUARD, FE[1]),
            overridden(GUARD, FE[1]),
        ),
    }
)
def test_before_a_frontend_restarts(scene, expected):
    assert verdict(scene, GUARD, verdicts.restart(FE[1])) == expected


@cases(
    {
        "the FEs go by host name": (given.integrated() + given.hibernation(), ALLOWED),
        "an FE goes by IP": (FE_BY_IP + given.hibernation(), refused(FE[1], "knows it by its IP")),
    }
)
def test_before_hibernation(scene, expected):
    assert verdict(scene, GUARD, verdicts.hibernation()) == expected


@cases(
    {
        "the FEs go by host name": (given.integrated(), ALLOWED),
        "an FE goes by IP": (FE_BY_IP, NOT_PLANNED),
    }
)
def test_before_an_eviction(scene, expected):
    assert verdicts.eviction_verdict(scene, GUARD, "doris-fe") == expected


def test_status_says_why_no_pod_may_be_evicted():
    assert verdicts.eviction_warnings(FE_BY_IP) == [Saying("feSpec", FE[1], "knows it by its IP")]
