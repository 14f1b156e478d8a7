"""Where snapshots are kept."""

import hashlib
import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, Field, StrictBool, StringConstraints

from doris_admin_operator.api.checks import formats, problems
from doris_admin_operator.api.checks.base import CelRule, Spec
from doris_admin_operator.api.checks.problems import Path, Problem

_LOCATION = r"^(s3://[A-Za-z0-9][-A-Za-z0-9_.]*|hdfs://[A-Za-z0-9][-A-Za-z0-9_.]*(:[0-9]{1,5})?)(/[-A-Za-z0-9_.=/]*)?$"
_LOCATION_FORM = "must be s3://bucket/path or hdfs://namenode:port/path, in letters, digits and -_.=/"
_ENDPOINT = re.compile(r"(https?://)?([A-Za-z0-9][-A-Za-z0-9_.]*|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?/?")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_SECRET_NAME = re.compile(r"secret|password|token$|(access|account|private)[._]?key|keytab[._]?content", re.IGNORECASE)


# Neither of these two refusals shows the value, which may have a key pasted into it.
def _location(value: str) -> str:
    if not re.fullmatch(_LOCATION, value):
        raise ValueError(_LOCATION_FORM)
    return value


def _endpoint(value: str) -> str:
    if not _ENDPOINT.fullmatch(value):
        raise ValueError("must be a host or URL with no path, such as https://s3.eu-west-1.amazonaws.com")
    return value


def _printable(value: str) -> str:
    if _CONTROL.search(value):
        raise ValueError("holds a line break or another control character: remove it")
    return value


Name = Annotated[str, StringConstraints(min_length=1, max_length=256), AfterValidator(_printable)]
Properties = Annotated[
    dict[Name, Annotated[str, StringConstraints(max_length=4096), AfterValidator(_printable)]], Field(max_length=64)
]
_RepositoryName = Annotated[
    str, formats.matching(r"^([A-Za-z][-A-Za-z0-9_]*)?$", "a letter followed by letters, digits, '-' and '_'", 64)
]


class S3Storage(Spec):
    endpoint: Annotated[str, StringConstraints(max_length=512), AfterValidator(_endpoint)] = Field(
        description="The service's address, as the FEs and backends reach it."
    )
    region: Name = Field("us-east-1", description="The bucket's region.")
    path_style: StrictBool = Field(
        False, description="Put the bucket in the URL's path and not in its host name, as MinIO and Ceph expect."
    )


class BackupRepository(Spec):
    location: Annotated[str, StringConstraints(max_length=1024), AfterValidator(_location)] = Field(
        description="s3://bucket/path for any S3-compatible storage, or hdfs://namenode:port/path."
    )
    s3: S3Storage | None = Field(None, description="How to reach the bucket. An s3:// location needs it.")
    credentials_secret: formats.ObjectName = Field(
        "",
        description="A Secret in this namespace. For S3 it has AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps "
        "AWS_SESSION_TOKEN. A key with a dot in it, such as hadoop.username, goes to Doris as that property.",
    )
    name: _RepositoryName = Field(
        "",
        description="The repository's name in Doris, which is part of every snapshot's path. Unset, it follows from "
        "the location. Set it to read snapshots that were made by hand, or copied from another location.",
    )
    properties: Properties = Field({}, description="More properties for CREATE REPOSITORY. None may be a secret.")

    cel_rules = (
        CelRule(f"self.location.matches('{_LOCATION}')", _LOCATION_FORM, ".location"),
        CelRule("self.location.startsWith('s3://') == has(self.s3)", "is for an s3:// location, which needs it", ".s3"),
    )

    @property
    def is_s3(self) -> bool:
        return self.location.startswith("s3://")

    @property
    def root(self) -> str:
        return self.location.rstrip("/")

    @property
    def name_in_doris(self) -> str:
        """The repository's name in Doris.

        It is the same in every cluster and every release, or snapshots could not be found again.
        """
        return self.name or "doris_admin_" + hashlib.sha256(self.root.encode()).hexdigest()[:10]


def check(repository: BackupRepository, path: Path) -> Iterator[Problem]:
    if repository.is_s3 and repository.s3 is None:
        yield problems.error((*path, "s3"), "is required for an s3:// location: give its endpoint")
    if repository.s3 is not None and not repository.is_s3:
        yield problems.error((*path, "s3"), "does not go with an hdfs:// location: remove it")
    for key in filter(_SECRET_NAME.search, repository.properties):
        yield problems.error((*path, "properties", key), "is a secret: move it to the Secret in credentialsSecret")
