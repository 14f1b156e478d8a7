"""Whoever reads a guard's name in status finds its function, its tests, and every hold that it makes."""

import ast
import importlib
import inspect
from pathlib import Path

import pytest

import doris_admin_operator
from doris_admin_operator.plan.model.holds import Guard

SOURCE = Path(doris_admin_operator.__file__).parent
HERE = Path(__file__).parent


def guards_held(source):
    """What each hold that the source builds, or copies with another guard, is given as its guard."""
    for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
        called = ast.unparse(call.func).rpartition(".")[2]
        named = [each.value for each in call.keywords if each.arg == "guard"]
        if called == "Hold" or (called == "replace" and named):
            yield ast.unparse([*named, *call.args][0]).removeprefix("holds.")


@pytest.mark.parametrize("guard", Guard)
def test_a_guard_is_the_function_of_its_name_in_the_module_of_its_name(guard):
    module = importlib.import_module(f"doris_admin_operator.plan.guards.{guard}")
    assert inspect.getmodule(getattr(module, guard)) is module


def test_each_guard_has_a_test_file_and_no_file_outlives_its_guard():
    assert {path.stem.removeprefix("test_") for path in HERE.glob("test_*.py")} == {*Guard, "layout"}


def test_a_hold_is_built_only_in_the_module_of_its_guard():
    texts = {path.relative_to(SOURCE).as_posix(): path.read_text(encoding="utf-8") for path in SOURCE.rglob("*.py")}
    built = {(path, guard) for path, text in texts.items() if "hold" in text.lower() for guard in guards_held(text)}
    assert built == {(f"plan/guards/{guard}.py", f"Guard.{guard.name}") for guard in Guard}


@pytest.mark.parametrize(
    "source",
    [
        "Hold(Guard.LAST_COPY, name, message)",
        "holds.Hold(holds.Guard.LAST_COPY, name, message)",
        "Hold(member=name, guard=Guard.LAST_COPY, message=message)",
        "dataclasses.replace(hold, guard=Guard.LAST_COPY)",
    ],
)
def test_the_search_sees_each_way_to_build_a_hold(source):
    assert list(guards_held(source)) == ["Guard.LAST_COPY"]
