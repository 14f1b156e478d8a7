"""What a failed test shows of its namespace."""

import inspect

import yaml

_LOG_LINES = 30


def describe(env):
    sections = {
        f"{kind} {body['metadata']['name']}, generation {body['metadata']['generation']}": [
            yaml.safe_dump(body.get("status"), width=200, default_flow_style=None)
        ]
        for kind in env.custom_kinds
        for body in env.list(kind)
    }
    sections["Pods"] = [_pod_line(pod) for pod in env.list("Pod")]
    sections["Harm"] = [repr(env.harm())]
    sections["The operator's log"] = [
        line[:600] if "Traceback" not in line else line for line in env.log_lines()[-_LOG_LINES:]
    ]
    return "\n".join(f"--- {title}\n" + "\n".join(lines) for title, lines in sections.items())


def source_of(function):
    try:
        return f"`{' '.join(inspect.getsource(function).split())}`"
    except (OSError, TypeError):
        return repr(function)


def is_ready(pod):
    conditions = pod["status"].get("conditions", [])
    is_leaving = "deletionTimestamp" in pod["metadata"]
    return not is_leaving and any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


def _pod_line(pod):
    status = pod["status"]
    words = [pod["metadata"]["name"], status["phase"], "ready" if is_ready(pod) else "not ready"]
    if "deletionTimestamp" in pod["metadata"]:
        words.append("terminating")
    words += [each["message"] for each in status.get("conditions", []) if each.get("reason") == "Unschedulable"]
    for container in status.get("initContainerStatuses", []) + status.get("containerStatuses", []):
        if not container["ready"] or container["restartCount"]:
            words.append(f"{container['name']}: {container['restartCount']} restarts, {container['state']}")
            words.append(str(container.get("lastState") or ""))
    return "  ".join(words)
