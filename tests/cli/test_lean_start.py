import subprocess
import sys

LOADS_THE_OPERATOR = """
import gc, sys
from doris_admin_operator.cli import lean_start, operator
with lean_start.importing():
    from doris_admin_operator.runtime.process import assembly
    operator._reconciler(1, "cluster.local", None, "")
    import kubernetes
unused = {"kopf", "aiohttp", "cryptography", "rich", "anyio", "boto3", "opentelemetry", "charset_normalizer"}
print(*sorted(unused & sys.modules.keys()))
from doris_admin_operator.runtime.process.webhook import certificates
print(gc.isenabled(), "cryptography" in sys.modules)
"""


def test_an_operator_without_a_webhook_loads_none_of_its_libraries_and_still_can():
    run = subprocess.run([sys.executable, "-c", LOADS_THE_OPERATOR], capture_output=True, text=True, check=True)
    assert (run.stdout.splitlines(), run.stderr) == (["", "True True"], "")


OUTLIVES_A_PASS = """
import gc, weakref
from doris_admin_operator.cli import lean_start

class Cycle:
    def __init__(self):
        self.itself = self

with lean_start.importing():
    pass
snapshot = Cycle()
gc.collect()  # It is now among the oldest objects, like one that a cluster at rest keeps.
snapshot = weakref.ref(snapshot)
for _ in range(100):
    a_pass = [Cycle() for _ in range(1000)]
print(snapshot() is None)
"""


def test_a_cycle_that_was_kept_for_long_is_freed_within_a_hundred_passes():
    run = subprocess.run([sys.executable, "-c", OUTLIVES_A_PASS], capture_output=True, text=True, check=True)
    assert run.stdout == "True\n"
