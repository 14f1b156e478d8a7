import pytest

from doris_admin_operator.api import conf, limits, reading
from doris_admin_operator.api.groups import Role
from tests.api import samples

BE_HOME = "/opt/apache-doris/be"


def node_group(role, **fields):
    if role in (Role.COMPUTE, Role.META_SERVICE):
        mounts = {"configMaps": [{"name": "conf"}]}
        body = samples.ddc(metaService=mounts, computeGroups=[samples.group("x", **mounts)])
    else:
        body = samples.dcr(**{f"{role}Spec": {"image": "doris", "configMapInfo": {"configMapName": "conf"}, **fields}})
    return reading.read_cluster(body).group(role)


def read(role, text, **fields):
    return conf.read_conf(node_group(role, **fields), {"conf": {"data": {conf.LAYOUTS[role].file_name: text}}})


SPELLINGS = {
    "clean": "KEY = 1234\n",
    "CRLF": "a = b\r\nKEY = 1234\r\nc = d\r\n",
    "a BOM before a comment": "\ufeff# settings\nKEY = 1234\n",
    "spaces and tabs": " \tKEY\t =  1234 \t\n",
    "comments": "# KEY = 1\nKEY = 1234\n  #KEY = 2\n",
    "a repeated key": "KEY = bad\nKEY = 1234\n",
    "no final newline": "KEY=1234",
    "a longer key": "KEY = 1234\nmy_KEY = 1\nKEY_2 = 2\n",
    "a variable": "BASE=12\nKEY = ${BASE}34\n",
}
PORTS = [
    (Role.FE, "query_port"),
    (Role.BE, "heartbeat_service_port"),
    (Role.BROKER, "broker_ipc_port"),
    (Role.META_SERVICE, "brpc_listen_port"),
]


@pytest.mark.parametrize(("role", "key"), PORTS)
@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_a_file_as_people_save_it_gives_doriss_port(role, key, text):
    result = read(role, text.replace("KEY", key))
    assert (result.port(key), result.warnings) == (1234, ())


@pytest.mark.parametrize(("role", "key"), PORTS)
def test_a_bom_hides_the_first_key_from_doris(role, key):
    result = read(role, f"\ufeff{key} = 1234\n")
    assert result.port(key) == conf.LAYOUTS[role].ports[key]
    assert f"line 1: Doris ignores {key}" in result.warnings[0].message


def test_a_trailing_comment_is_cut_with_a_warning():
    result = read(Role.FE, "query_port = 1234 # SQL\n")
    assert result.port("query_port") == 1234
    assert "line of its own" in result.warnings[0].message


@pytest.mark.parametrize("text", ["KEY: 1234", "KEY 1234", "KEY = 12\\\n  34", "a = b\rKEY = 1234", "! a \\\nKEY=1234"])
def test_the_fe_reads_java_properties(text):
    assert read(Role.FE, text.replace("KEY", "query_port")).port("query_port") == 1234


def test_the_be_does_not():
    assert read(Role.BE, "be_port: 1234").port("be_port") == 9060
    assert read(Role.BE, "a = b\\\nbe_port = 1234").port("be_port") == 1234
    assert read(Role.FE, "a = b\\\nquery_port = 1234").port("query_port") == 9030


@pytest.mark.parametrize("value", ["abc", "", "0", "65536", "-5", '"9030"', "${UNSET}", "9_030", "９０３０", "8030"])  # noqa: RUF001
def test_a_bad_port_names_the_config_map_key_and_line(value):
    with pytest.raises(reading.Invalid) as raised:
        read(Role.FE, f"# ports\r\n\r\nquery_port = {value}\r\n")
    (problem,) = raised.value.problems
    assert problem.field == "feSpec.configMapInfo.configMapName"
    assert problem.message.startswith("ConfigMap conf, fe.conf, line 3: query_port = ")


def test_arrow_flight_has_a_port_only_when_it_is_on():
    assert read(Role.BE, "arrow_flight_sql_port = 8050").ports["arrow_flight_sql_port"] == 8050
    assert "arrow_flight_sql_port" not in read(Role.BE, "arrow_flight_sql_port = -1").ports


@pytest.mark.parametrize(
    ("role", "text", "paths"),
    [
        (Role.FE, "", ("/opt/apache-doris/fe/doris-meta",)),
        (Role.FE, "meta_dir = ${DORIS_HOME}/meta/", ("/opt/apache-doris/fe/meta",)),
        (Role.BE, "", (f"{BE_HOME}/storage",)),
        (Role.BE, "storage_root_path = /a,medium:ssd; /b.HDD,50;/c/;", ("/a", "/b", "/c")),
        (Role.BE, 'DATA="$DORIS_HOME/d"\nstorage_root_path = ${DATA}/1', (f"{BE_HOME}/d/1",)),
        (Role.COMPUTE, "", (f"{BE_HOME}/file_cache",)),
        (Role.COMPUTE, 'file_cache_path = [{"path":"/a","total_size":1},{"path":"/b"}]', ("/a", "/b")),
        (Role.BROKER, "", ()),
    ],
)
def test_data_paths(role, text, paths):
    assert read(role, text).data_paths == paths


def test_the_pods_variables_are_expanded():
    assert read(Role.FE, "meta_dir = ${DISK}/m", envVars=[{"name": "DISK", "value": "/d"}]).data_paths == ("/d/m",)


def test_a_cache_path_that_is_not_json_is_refused():
    with pytest.raises(reading.Invalid, match="line 1: file_cache_path"):
        read(Role.COMPUTE, "file_cache_path = /cache")


def test_a_users_fe_conf_must_turn_fqdn_mode_on_itself():
    assert conf.read_conf(reading.read_cluster(samples.dcr()).group(Role.FE), {}).fqdn_mode
    assert read(Role.FE, "enable_fqdn_mode = true").fqdn_mode
    assert not read(Role.FE, "query_port = 9030").fqdn_mode


def test_the_digest_follows_content_but_not_line_endings():
    assert read(Role.BE, "a = 1\r\nb = 2\r\n").digest == read(Role.BE, "a = 1\nb = 2").digest
    assert read(Role.BE, "a = 1").digest != read(Role.BE, "a = 2").digest
    assert len({read(Role.BE, "a = 1"), read(Role.BE, "a = 1\n")}) == 1


def test_a_config_map_mounted_elsewhere_is_not_doriss_conf():
    info = {"configMaps": [{"configMapName": "conf", "mountPath": "/other"}]}
    result = read(Role.FE, "query_port = 1", configMapInfo=info)
    assert (result.port("query_port"), result.digest) == (9030, "")


def test_a_missing_config_map_is_named():
    with pytest.raises(reading.Invalid, match="ConfigMap conf does not exist"):
        conf.read_conf(node_group(Role.BE), {})


def test_a_misnamed_file_is_reported():
    result = conf.read_conf(node_group(Role.CN), {"conf": {"data": {"cn.conf": "be_port = 1"}}})
    assert result.port("be_port") == 9060
    assert "be.conf is not among its keys" in result.warnings[0].message


def test_a_file_past_the_limit_is_refused():
    with pytest.raises(reading.Invalid, match="512 KiB"):
        read(Role.FE, "#" * (limits.CONF_BYTES + 1))


def test_variables_that_double_stay_small():
    assert len(read(Role.BE, "A=x\n" + "A=${A}${A}\n" * 100).get("A")) <= 4096


@samples.needs_shared
@pytest.mark.parametrize("role", [Role.FE, Role.BE, Role.BROKER])
def test_the_apache_operators_files_give_the_default_ports(role):
    layout = conf.LAYOUTS[role]
    result = read(role, (samples.CORPUS / "conf" / layout.file_name).read_text(encoding="utf-8"))
    assert (result.ports, result.warnings, result.get("sys_log_level")) == (layout.ports, (), "INFO")
