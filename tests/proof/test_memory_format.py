"""A memory stored in format 1 opens whole in every later release."""

import json

from doris_admin_operator.plan.model import memory

VERSION_1 = {
    "version": 1,
    "cluster_id": "1813382119",
    "adoption": {
        "managers": ["dorisoperator"],
        "last_write": 1767225600.0,
        "baselines": {"be": {"doris-admin.io/inputs": "0f3a"}},
        "keeps_roles": False,
        "election_number": 3,
    },
    "root_has_password": True,
    "creating_user": True,
    "hibernating": True,
    "asleep": {"fe": {"/opt/apache-doris/fe/doris-meta": "meta"}, "broker": {}},
    "sizes": {"fe": 3, "be": 5},
    "releases": {"be": [[3, 0], [3, 1]]},
    "compute_groups": {"cg-a": {"id": "Xy12", "name": "etl"}, "cg-b": {"id": "Z3", "name": "c", "former_names": ["b"]}},
    "addresses": {"a-be-0": "127.0.0.9"},
    "former_addresses": {"127.0.0.8": "a-be-0"},
    "locations": {"a-be-1": "hot"},
    "additions": {"a-a-0": 1767225601.0},
    "drains": {
        "a-be-4": {
            "backend_id": 10004,
            "started": 1767225602.0,
            "tablets": 12,
            "acknowledged": 1767225603.0,
            "before_restart": True,
            "flushes": False,
        },
        "a-be-7": {"backend_id": 10007, "started": 1.0, "tablets": 0, "ready_since": 1767225500.0, "forced": True},
    },
    "drained": ["a-be-5", "a-be-6"],
    "stranded": ["a-be-8", "a-be-9"],
    "frontends": {"a-fe-0": {"name": "fe_629f", "storage": "uid-1", "dropped_on": "uid-7"}},
    "renewals": {"a-fe-1": {"pod_uid": "uid-2", "claim_uids": ["uid-3"], "frontend": "fe_0a5d", "request": "a-fe-1@2"}},
    "absences": {"a-be-2": {"pod_uid": "uid-4", "last_start": "2026-01-01 00:00:00", "emptied": True, "cost": "Down."}},
    "revivals": {"a-be-3": {"dead_since": 1767225604.0, "restarts": 1, "pod_uid": "uid-5"}},
    "journal_mark": {"time": 1767225605.0, "journal_id": 139},
    "step_downs": [{"pod": "a-fe-2", "last_start": "2026-01-01 00:00:00", "time": 1767225606.0}],
    "departures": {"10003/uid-8": 1767225607.0, "10004/uid-9": None},
    "balancer": {"disable_balance": False, "disable_colocate_balance": True},
    "overrides": {"data_fits=a-be-4": "7/uid-6/10004"},
    "replacements": ["a-be-1"],
}


def stored_again(content):
    loaded = memory.load({"metadata": {"name": "a-dcr-memory"}, "data": {"memory.json": json.dumps(content)}})
    return loaded, json.loads(loaded.text())


def test_every_field_is_understood_and_written_back_as_it_was():
    loaded, written = stored_again(VERSION_1)
    assert loaded.model_extra == {}
    assert written == VERSION_1


def test_what_a_deletion_needs_is_written_back_as_it_was():
    content = VERSION_1 | {
        "resource_uid": "uid-10",
        "config_map_uid": "uid-11",
        "returning": [],
        "from_claims": ["be"],
        "may_be_founded": False,
        "autoscaled": {"cn": 2},
        "claim_templates": {"fe": {"meta": True, "log": False}, "broker": {}},
        "followers": ["a-fe-0"],
    }
    loaded, written = stored_again(content)
    assert (loaded.model_extra, written) == ({}, content)


def test_what_a_later_release_added_is_handed_on():
    _, written = stored_again(VERSION_1 | {"added_later": {"a": 1}})
    assert written["added_later"] == {"a": 1}
