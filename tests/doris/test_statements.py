import hypothesis
import pytest
from hypothesis import strategies

from doris_admin_operator.doris import errors, jobs, masking, members, quoting, statements, templates
from doris_admin_operator.doris.credentials import Credentials

HASH = "*6BB4837EB74329105EE4568DDA7DC67ED2CA2AD9"
KEY = 'wJalrXUtnFEMI/K7"MDENG\\bPxRfiCY'
QUICK = hypothesis.settings(derandomize=True, max_examples=200, deadline=None, database=None)


def repository(location="s3://b/p", name="r", **options):
    return statements.create_repository(name, jobs.Storage.S3, location, {"s3.region": "x"}, **options)


SPELLINGS = [
    (statements.decommission_backends(["a:1", "[::1]:2"]), 'ALTER SYSTEM DECOMMISSION BACKEND "a:1", "[::1]:2"'),
    (statements.cancel_decommission(["a:1"]), 'CANCEL DECOMMISSION BACKEND "a:1"'),
    (statements.drop_backends(["a:1"]), 'ALTER SYSTEM DROPP BACKEND "a:1"'),
    (statements.add_backends(["a:1"], location="default"), 'ALTER SYSTEM ADD BACKEND "a:1"'),
    (
        statements.add_backends(["a:1"], "cg1", "hot"),
        'ALTER SYSTEM ADD BACKEND "a:1" PROPERTIES ("tag.compute_group_name" = "cg1", "tag.location" = "hot")',
    ),
    (statements.drop_frontend(members.FrontendRole.OBSERVER, "a:1"), 'ALTER SYSTEM DROP OBSERVER "a:1"'),
    (statements.add_brokers("b", ["a:1"]), 'ALTER SYSTEM ADD BROKER `b` "a:1"'),
    (statements.drop_brokers("b", ["a:1"]), 'ALTER SYSTEM DROP BROKER `b` "a:1"'),
    (statements.set_frontend_config("k", True), 'ADMIN SET FRONTEND CONFIG ("k" = "true")'),
    (statements.set_own_password("123456"), f'SET PASSWORD = "{HASH}"'),
    (statements.set_own_password(""), 'SET PASSWORD = ""'),
    (statements.create_user("u", "123456"), f'CREATE USER IF NOT EXISTS "u" IDENTIFIED BY PASSWORD "{HASH}"'),
    (statements.grant_node_priv("u"), 'GRANT NODE_PRIV ON *.*.* TO "u"'),
    (repository(), 'CREATE REPOSITORY `r` WITH S3 ON LOCATION "s3://b/p" PROPERTIES ("s3.region" = "x")'),
    (
        repository(read_only=True),
        'CREATE READ ONLY REPOSITORY `r` WITH S3 ON LOCATION "s3://b/p" PROPERTIES ("s3.region" = "x")',
    ),
    (statements.alter_repository("r", {}, {"k": "v"}), 'ALTER REPOSITORY `r` PROPERTIES ("k" = "v")'),
    (statements.drop_repository("r"), "DROP REPOSITORY `r`"),
    (statements.backup("d", "l-1", "r"), "BACKUP SNAPSHOT `d`.`l-1` TO `r`"),
    (
        statements.backup("d", "l", "r", tables=["a`b", "it's ${label} -- 订单"]),
        "BACKUP SNAPSHOT `d`.`l` TO `r` ON (`a``b`, `it's ${label} -- 订单`)",
    ),
    (
        statements.backup("d", "l", "r", exclude=["t"]),
        "BACKUP SNAPSHOT `d`.`l` TO `r` EXCLUDE (`t`)",
    ),
    (
        statements.restore("d", "l", "r", "ts", properties={"reserve_replica": "true"}),
        'RESTORE SNAPSHOT `d`.`l` FROM `r` PROPERTIES ("reserve_replica" = "true", "backup_timestamp" = "ts")',
    ),
    (
        statements.restore("d", "l", "r", "ts", tables=["t", "u"], renames={"u": "v"}),
        'RESTORE SNAPSHOT `d`.`l` FROM `r` ON (`t`, `u` AS `v`) PROPERTIES ("backup_timestamp" = "ts")',
    ),
    (statements.cancel_job(jobs.JobKind.BACKUP, "d"), "CANCEL BACKUP FROM `d`"),
    (statements.cancel_job(jobs.JobKind.RESTORE, "d"), "CANCEL RESTORE FROM `d`"),
    (statements.create_database("d"), "CREATE DATABASE IF NOT EXISTS `d`"),
]


@pytest.mark.parametrize(("statement", "sql"), SPELLINGS, ids=[statement.name for statement, _ in SPELLINGS])
def test_a_statement_is_spelt_as_doris_reads_it(statement, sql):
    assert statement.sql == sql


@pytest.mark.parametrize("path", sorted(templates.DIRECTORY.iterdir()), ids=lambda path: path.name)
def test_a_template_is_one_explained_statement_that_the_code_uses(path):
    text = path.read_text()
    assert text.startswith("-- ")
    assert ";" not in "".join(line for line in text.splitlines() if not line.startswith("--"))
    assert any(f'"{path.stem}"' in module.read_text() for module in templates.PACKAGE.glob("*.py"))


@pytest.mark.parametrize(
    ("build", "named"),
    [
        pytest.param(lambda: statements.drop_backends(['a:1", "b:1']), "host:port", id="a quote in an address"),
        pytest.param(lambda: statements.drop_backends(["a:70000"]), "host:port", id="a port too high"),
        pytest.param(lambda: statements.drop_backends(["a:1\n"]), "host:port", id="a final newline"),
        pytest.param(lambda: statements.drop_backends([]), "one address", id="no address"),
        pytest.param(lambda: repository('s3://b/"'), "location", id="a quote in a location"),
        pytest.param(lambda: repository("s3://b/\\"), "location", id="a backslash in a location"),
        pytest.param(lambda: repository(name=""), "repository name", id="an empty name"),
        pytest.param(lambda: repository(secret_properties={"k": "\0"}), "property k", id="a NUL in a key"),
        pytest.param(lambda: statements.create_user('a"b', "p"), "user name", id="a quote in a user"),
        pytest.param(lambda: statements.set_own_password("\ud800"), "password", id="a password that is not text"),
        pytest.param(lambda: statements.backup("d", "a.b", "r"), "label", id="a dot in a label"),
        pytest.param(lambda: statements.backup("d", "a" * 129, "r"), "label", id="a long label"),
        pytest.param(lambda: statements.backup("d", "l", "r", tables=["a"], exclude=["b"]), "not both", id="both"),
        pytest.param(lambda: statements.restore("d", "l", "r", "t", renames={"a": "b"}), "'a'", id="a stray rename"),
        pytest.param(lambda: quoting.commented("SHOW BROKER", "*/"), "audit id", id="an id that ends the comment"),
    ],
)
def test_what_cannot_be_sent_is_refused_by_name(build, named):
    with pytest.raises(errors.Unsendable, match=named):
        build()


def unescape(text):
    characters = iter(text)
    controls = {"n": "\n", "r": "\r", "t": "\t"}
    return "".join(controls.get(after := next(characters), after) if c == "\\" else c for c in characters)


@QUICK
@hypothesis.given(strategies.text("\"'\\`%_$nrt \n\r\t;-订"))
def test_a_string_reads_back_in_both_of_doriss_parsers(value):
    inside = quoting.string(value, "it")[1:-1]
    assert '"' not in inside.replace('""', "")
    assert unescape(inside.replace('""', '"')) == value
    assert unescape(inside).replace('""', '"') == value


def test_a_password_is_sent_only_as_a_hash_and_shown_nowhere():
    statement = statements.set_own_password("it's \"a\\ pass")
    assert "pass" not in statement.sql
    assert statement.masked == 'SET PASSWORD = "***"'
    assert statement.secrets[0] not in repr(statement)
    assert "hunter2" not in repr(Credentials("u", "hunter2"))


@pytest.mark.parametrize("key", ["s3.secret_key", "s3.access_key", "AWS_SECRET_KEY", "s3.session_token"])
def test_a_key_among_the_plain_properties_is_masked_too(key):
    statement = statements.alter_repository("r", {key: KEY, "s3.region": "x"})
    assert statement.masked == f'ALTER REPOSITORY `r` PROPERTIES ("{key}" = "***", "s3.region" = "x")'


@pytest.mark.parametrize("echo", [KEY, quoting.string(KEY, "it")[1:-1], KEY[:12], KEY[9:]])
def test_an_error_that_echoes_a_secret_or_a_piece_of_it_is_masked(echo):
    assert repository(secret_properties={"k": KEY}).redact(f"near ...{echo}... in line 1") == "near ...***... in line 1"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("{s3.secret_key=abc, s3.region=x}", "{s3.secret_key=***, s3.region=x}"),
        ('("AWS_ACCESS_KEY" = "a b")', '("AWS_ACCESS_KEY" = ***)'),
        ("Access denied (using password: YES)", "Access denied (using password: YES)"),
    ],
)
def test_a_secret_that_we_do_not_know_is_masked_by_its_name(text, masked):
    assert masking.redact(text) == masked
