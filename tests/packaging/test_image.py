"""The image's pinned libraries, and the code that it leaves out."""

import re
import tomllib
from pathlib import Path

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PACKAGE = "doris_admin_operator"
DOCKERFILE = (ROOT / "Dockerfile").read_text()
PINS = (ROOT / "image-requirements.txt").read_text().splitlines()
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REMOVED = re.search(r"rm -r (.+)", DOCKERFILE)[1].split()


@pytest.fixture
def versions():
    return dict(line.split("==") for line in PINS)


def test_each_pin_is_a_name_and_an_exact_version():
    assert [line for line in PINS if not re.fullmatch(r"[a-z0-9-]+==[0-9][0-9a-z.]*", line)] == []


def test_the_pins_satisfy_every_dependency_but_rich(versions):
    def is_met(wanted):
        version = versions.get(canonicalize_name(wanted.name))
        return version is not None and wanted.specifier.contains(version, prereleases=True)

    assert [each.name for each in map(Requirement, PROJECT["dependencies"]) if not is_met(each)] == ["rich"]


def test_the_pins_hold_nothing_that_only_rich_or_the_sandbox_needs(versions):
    sandbox = [Requirement(each).name for each in PROJECT["optional-dependencies"]["sandbox"]]
    assert versions.keys() & {"rich", "pygments", "markdown-it-py", *sandbox} == set()


def test_the_base_image_has_an_exact_tag_and_pip_adds_nothing_to_the_pins():
    assert re.search(r"^ARG PYTHON_IMAGE=python:3\.\d+\.\d+-slim-[a-z]+$", DOCKERFILE, re.MULTILINE)
    installs = re.findall(r"--python /opt/operator/bin/python install .*", DOCKERFILE)
    assert installs
    assert [line for line in installs if "--no-deps" not in line] == []


def test_the_image_removes_the_sandbox_and_the_plugin_by_paths_that_exist():
    assert {"sandbox", "cli/plugin"} <= set(REMOVED)
    assert [path for path in REMOVED if not (ROOT / PACKAGE / path).exists()] == []


def test_nothing_in_the_image_imports_rich_or_what_was_removed():
    graph = grimp.build_graph(PACKAGE, include_external_packages=True, cache_dir=None)
    absent = ("rich.", *(f"{PACKAGE}.{path.removesuffix('.py').replace('/', '.')}." for path in REMOVED))
    gone = {module for module in graph.modules if f"{module}.".startswith(absent)}
    importers = {importer for module in gone for importer in graph.find_modules_that_directly_import(module)}
    # That command imports them only once it has found the sandbox's libraries, which the image lacks.
    assert importers - gone == {f"{PACKAGE}.cli.sandbox"}
