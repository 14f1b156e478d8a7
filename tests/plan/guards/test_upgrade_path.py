from doris_admin_operator.api import kinds
from doris_admin_operator.doris import members
from doris_admin_operator.plan.model.holds import Guard
from tests.e2e import harness_manifests as manifests
from tests.plan import given
from tests.plan.guards import verdicts
from tests.plan.guards.verdicts import ALLOWED, cases, overridden, refused, verdict

GUARD = Guard.UPGRADE_PATH


def image(component, version):
    return given.spec(**{f"{component}Spec": {"image": manifests.image(component, version)}})


def new_image(component, running="3.0.8"):
    def is_the_step(step):
        template = verdicts.written_spec(step, kinds.STATEFUL_SET, f"doris-{component}").get("template")
        return template and template["spec"]["containers"][0]["image"] != manifests.image(component, running)

    return is_the_step


BACKENDS_ON_3_1 = given.integrated(be={"replicas": 3, "image": manifests.image("be", "3.1.0")})
OLDER_NEIGHBOUR = given.foreign(members.Backend(99, "machine.example.test", version="doris-3.0.8-rc01"))


@cases(
    {
        "a later patch release": (given.integrated() + image("be", "3.0.9"), ALLOWED),
        "an earlier patch release": (given.integrated() + image("be", "3.0.3"), ALLOWED),
        "the next line": (given.integrated() + image("be", "3.1.0"), ALLOWED),
        "a line is skipped": (
            given.integrated() + image("be", "4.0.1"),
            refused("doris-be", "beSpec.image 4.0.1", "3.0 still runs", "Upgrade to 3.1 first"),
        ),
        "an earlier line": (
            given.integrated() + image("be", "2.1.9"),
            refused("doris-be", "3.0 has run here", "cannot go back"),
        ),
        "a tag that names no release": (
            given.integrated() + image("be", "latest"),
            refused("doris-be", "its tag names no release"),
        ),
        "the override rolls it out": (
            given.integrated() + image("be", "4.0.1") + given.override(GUARD, "doris-be"),
            overridden(GUARD, "doris-be"),
        ),
    }
)
def test_before_the_backends_get_an_image(scene, expected):
    assert verdict(scene, GUARD, new_image("be")) == expected


def test_a_major_release_follows_the_last_line_of_the_one_before():
    scene = given.integrated(version="2.1.9") + image("be", "3.0.8")
    assert verdict(scene, GUARD, new_image("be", running="2.1.9")) == ALLOWED


@cases(
    {
        "the backends are on the next line already": (BACKENDS_ON_3_1 + image("fe", "3.1.0"), ALLOWED),
        "the backends stay behind": (
            given.integrated() + image("fe", "3.1.0"),
            refused("doris-fe", "beSpec stays on 3.0", "upgrades the FE last"),
        ),
        "a backend that is not ours stays behind": (
            BACKENDS_ON_3_1 + image("fe", "3.1.0") + OLDER_NEIGHBOUR,
            refused("doris-fe", "not this resource's runs 3.0"),
        ),
        "a patch release needs no backend to go first": (given.integrated() + image("fe", "3.0.9"), ALLOWED),
    }
)
def test_before_the_frontends_get_an_image(scene, expected):
    assert verdict(scene, GUARD, new_image("fe")) == expected
