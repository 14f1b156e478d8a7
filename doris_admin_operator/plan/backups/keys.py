"""A repository's Secret, as the properties that Doris takes."""

import contextlib
from dataclasses import dataclass, field

from doris_admin_operator.api import kinds
from doris_admin_operator.api.backup.repository import BackupRepository
from doris_admin_operator.plan.backups import obstacles
from doris_admin_operator.plan.facts import secret_values
from doris_admin_operator.plan.model import backup_resources
from doris_admin_operator.plan.model.reasons import Reason

SESSION_TOKEN = "s3.session_token"
_S3_NAMES = {
    "AWS_ACCESS_KEY_ID": "s3.access_key",
    "AWS_SECRET_ACCESS_KEY": "s3.secret_key",
    "AWS_SESSION_TOKEN": SESSION_TOKEN,
}
_S3_REQUIRED = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")


@dataclass(frozen=True, slots=True)
class Keys:
    properties: dict[str, str] = field(default_factory=dict, repr=False)
    version: str = ""
    """Changes with the Secret, and says nothing of its content."""

    @property
    def are_s3_keys(self) -> bool:
        """Whether these are S3 keys and nothing else. Only those can be altered in every release line."""
        return bool(self.properties) and set(self.properties) <= set(_S3_NAMES.values())


def of(repository: BackupRepository, found: backup_resources.Resources) -> Keys:
    """A repository's keys, from its Secret. Raises Wait if that is missing or unusable."""
    name = repository.credentials_secret
    if not name:
        return Keys()
    secret = found.secrets.get(name)
    if secret is None:
        raise obstacles.Wait(Reason.SECRET_NOT_FOUND, f"repository.credentialsSecret: Secret {name} does not exist.")
    properties = {}
    for key in sorted(secret.get("data") or {}):
        doris_name = key if "." in key else _S3_NAMES.get(key) if repository.is_s3 else None
        if doris_name and (value := _text(secret, key)):
            properties[doris_name] = value
    if missing := [key for key in _S3_REQUIRED if repository.is_s3 and _S3_NAMES[key] not in properties]:
        raise obstacles.Wait(Reason.SECRET_UNUSABLE, f"Secret {name} lacks {' and '.join(missing)}.")
    if not properties:
        message = f"Secret {name} has no key that names a property, such as hadoop.username."
        raise obstacles.Wait(Reason.SECRET_UNUSABLE, message)
    return Keys(properties, f"{secret['metadata']['uid']}/{secret['metadata']['resourceVersion']}")


def _text(secret: kinds.Object, key: str) -> str:
    """A value without the BOM and the line ending that a file, or `echo`, adds."""
    with contextlib.suppress(secret_values.NotText):
        value = (secret_values.text(secret, key) or "").removeprefix("\N{BYTE ORDER MARK}").strip()
        if value.isprintable():
            return value
    message = f"{key} in Secret {secret['metadata']['name']} must be one line of text."
    raise obstacles.Wait(Reason.SECRET_UNUSABLE, message)
