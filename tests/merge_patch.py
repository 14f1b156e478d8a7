"""The tests' own JSON merge patch, so that their fakes share no mistake with the operator's."""


def merged(base, changes):
    """None removes a key. What is unchanged is shared with `base`, not copied."""
    result = dict(base)
    for key, value in changes.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict):
            result[key] = merged(result[key] if isinstance(result.get(key), dict) else {}, value)
        else:
            result[key] = value
    return result
