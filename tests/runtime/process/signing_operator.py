"""The real command with a reconcile that only signs the status: `python signing_operator.py NAME run ...`."""

import sys
import types

from doris_admin_operator.cli import operator


def signing(signature):
    def new_reconcile(kube, cache):
        def reconcile(key):
            body = cache.get(key.kind, key.namespace, key.name)
            if body is None:
                return types.SimpleNamespace(recheck_after=None, status=None)
            status = {"observedGeneration": body["metadata"]["generation"], "doris": {"master": signature}}
            if body.get("status") != status:
                kube.replace_status(key.kind, key.namespace, key.name, body["metadata"]["uid"], status)
            return types.SimpleNamespace(recheck_after=10, status=status)

        return reconcile

    return new_reconcile


if __name__ == "__main__":
    operator._reconciler = lambda *_: signing(sys.argv[1])
    operator.main(sys.argv[2:])
