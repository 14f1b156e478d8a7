import pytest

from doris_admin_operator.api import limits, reading
from doris_admin_operator.api.cluster import conf
from doris_admin_operator.api.cluster.groups import Role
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


def test_a_trailing_comment_is_cut_for_doris_too():
    result = read(Role.FE, "rpc_port = 1234 # Thrift\n")
    assert (result.port("rpc_port"), result.restated, result.warnings) == (1234, {"rpc_port": "1234"}, ())


@pytest.mark.parametrize(
    ("text", "restated"),
    [
        pytest.param("query_port = 1\r\nenable_fqdn_mode=true", {}, id="bare lines stay"),
        pytest.param("query_port = 1\nquery_port = 2\n", {"query_port": "2"}, id="a repeated key"),
        pytest.param("query_port = 1 \n", {"query_port": "1"}, id="a trailing space"),
        pytest.param("query_port: 1\n", {"query_port": "1"}, id="Java's syntax"),
        pytest.param("P=1\nquery_port = ${P}\n", {"query_port": "1"}, id="a variable"),
        pytest.param("enable_fqdn_mode = TRUE", {"enable_fqdn_mode": "true"}, id="capitals"),
        pytest.param("experimental_enable_fqdn_mode = true", {"enable_fqdn_mode": "true"}, id="the longer name"),
        pytest.param("H=`hostname`\nmeta_dir = /${H}", {}, id="not what only a shell can work out"),
        pytest.param("meta_dir = /disk#1", {}, id="nor a path that may have a hash in its name"),
    ],
)
def test_what_the_scripts_would_misread_is_restated(text, restated):
    assert read(Role.FE, text).restated == restated


def read_files(role, files, **fields):
    return conf.read_conf(node_group(role, **fields), {"conf": {"data": files}})


def test_the_custom_file_wins_over_the_main_one():
    main = "DISK=/d\nquery_port = 1\nhttp_port = 2\nrpc_port = 3\nenable_fqdn_mode = false"
    custom = "DISK=/ignored\nquery_port = 4\nrpc_port =\nmeta_dir = ${DISK}/m\nenable_fqdn_mode = true"
    result = read_files(Role.FE, {"fe.conf": main, "fe_custom.conf": custom})
    assert result.ports == {"query_port": 4, "http_port": 2, "rpc_port": 3, "edit_log_port": 9010}
    assert (result.data_paths, result.fqdn_mode, result.warnings) == (("/d/m",), True, ())


def test_a_custom_file_alone_goes_over_the_images_own():
    result = read_files(Role.CN, {"be_custom.conf": "be_node_role = computation"})
    assert (result.computes_only, result.warnings) == (True, ())
    result = read_files(Role.FE, {"fe_custom.conf": "query_port = 1"})
    assert (result.fqdn_mode, result.restated) == (True, {"query_port": "1", "enable_fqdn_mode": "true"})


@pytest.mark.parametrize(("directory", "port"), [("/more", 2), ("/etc/doris/", 1), ("/on/a/volume", 9060)])
def test_the_custom_file_is_looked_for_in_custom_config_dir(directory, port):
    info = {"configMapName": "conf", "configMaps": [{"configMapName": "more", "mountPath": "/more"}]}
    config_maps = {
        "conf": {"data": {"be.conf": f"custom_config_dir = {directory}", "be_custom.conf": "be_port = 1"}},
        "more": {"data": {"be_custom.conf": "be_port = 2"}},
    }
    assert conf.read_conf(node_group(Role.BE, configMapInfo=info), config_maps).port("be_port") == port


def test_the_meta_service_names_its_custom_file():
    files = {"doris_cloud.conf": "custom_conf_path = ./conf/mine.conf", "mine.conf": "brpc_listen_port = 1"}
    assert read_files(Role.META_SERVICE, files).port("brpc_listen_port") == 1


def test_a_fault_in_the_custom_file_names_that_file():
    (hazard,) = read_files(Role.BE, {"be.conf": "\n\nbe_port = 1", "be_custom.conf": "brpc_port = 1"}).hazards
    assert hazard.message.startswith("ConfigMap conf, be_custom.conf, line 1: brpc_port = '1' is also the be_port")
    (warning,) = read_files(Role.BE, {"be_custom.conf": "be_port = 1 # ours"}).warnings
    assert "be_custom.conf, line 1: Doris takes the comment" in warning.message


def test_a_config_map_over_the_conf_directory_cannot_be_restated():
    info = {"configMaps": [{"configMapName": "conf", "mountPath": f"{BE_HOME}/conf"}]}
    files = {"be.conf": "", "be_custom.conf": "heartbeat_service_port = 1"}
    (hazard,) = read_files(Role.BE, files, configMapInfo=info).hazards
    assert "do not see heartbeat_service_port here: set it in be.conf too" in hazard.message
    assert not read_files(Role.BE, files | {"be.conf": "heartbeat_service_port = 1"}, configMapInfo=info).hazards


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
        (Role.BE, "storage_root_path = /a,medium:ssd; /b.HDD,50;/c/;", ("/a", "/b.HDD", "/c")),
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


@pytest.mark.parametrize(
    ("files", "by_name", "is_added"),
    [
        pytest.param({"fe.conf": "a = 1\\"}, True, True, id="silent, and ending in a backslash"),
        pytest.param({"fe.conf": "enable_fqdn_mode = true"}, True, False, id="on already"),
        pytest.param({"fe.conf": "enable_fqdn_mode = false"}, False, False, id="off"),
        pytest.param({"fe.conf": "experimental_enable_fqdn_mode = FALSE"}, False, False, id="off by its longer name"),
        pytest.param({"fe.conf": "", "fe_custom.conf": "enable_fqdn_mode = false"}, False, False, id="off in custom"),
    ],
)
def test_host_names_are_added_only_to_an_fe_conf_that_is_silent(files, by_name, is_added):
    arguments = node_group(Role.FE), {"conf": {"data": files}}
    result = conf.read_conf(*arguments, host_names=True)
    assert result.fqdn_mode == by_name
    assert (result.own_files["fe.conf"] != files["fe.conf"].encode()) == is_added
    assert result.digest == conf.read_conf(*arguments).digest


@pytest.mark.parametrize(
    ("edit", "changes_for"),
    [
        pytest.param({"be.conf": "# Why.\n\nb=2\r\n a = 1"}, "", id="comments, spacing and order"),
        pytest.param({"be.conf": "a = 1", "be_custom.conf": "b = 2"}, "", id="a setting moves to the custom file"),
        pytest.param({"fe.conf": "\ufeff# Why.\nquery_port = 9031 # ours"}, "", id="a comment that the launcher cuts"),
        pytest.param({"core-site.xml": "<a>\n  <!-- Why. -->\n  <b>1</b>\n</a>\n"}, "", id="a comment in XML"),
        pytest.param({"README": "text"}, "", id="a file that nobody reads"),
        pytest.param({"be.conf": "a = 1 # ours\nb = 2"}, "be", id="a comment that Doris takes for the value"),
        pytest.param({"be_custom.conf": "a = 3"}, "be", id="the custom file"),
        pytest.param({"fe.conf": "query_port = 9031\nJAVA_OPTS=-Xmx1g"}, "fe", id="a variable"),
        pytest.param({"ldap.conf": "ldap_port = 1"}, "fe", id="another file of the FE"),
        pytest.param({"core-site.xml": "<a><b>2</b></a>"}, "fe be", id="a file that both read"),
    ],
)
def test_only_the_settings_that_a_component_reads_change_its_digest(edit, changes_for):
    files = {"fe.conf": "query_port = 9031", "be.conf": "a = 1\nb = 2", "core-site.xml": "<a><b>1</b></a>"}

    def digest(role, data):
        return conf.read_conf(node_group(role), {"conf": {"data": data}}).digest

    changed = [role for role in (Role.FE, Role.BE) if digest(role, files) != digest(role, files | edit)]
    assert changed == changes_for.split()


def test_left_to_itself_a_users_fe_conf_goes_by_ip():
    assert conf.read_conf(reading.read_cluster(samples.dcr()).group(Role.FE), {}).fqdn_mode
    assert read(Role.FE, "enable_fqdn_mode = true").fqdn_mode
    assert not read(Role.FE, "query_port = 9030").fqdn_mode


def test_the_digest_follows_content_but_not_line_endings():
    assert read(Role.BE, "a = 1\r\nb = 2\r\n").digest == read(Role.BE, "a = 1\nb = 2").digest
    assert read(Role.BE, "a = 1").digest != read(Role.BE, "a = 2").digest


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
