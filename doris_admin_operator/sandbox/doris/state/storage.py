"""The object store or HDFS that repositories point at. It belongs to the world, so it outlives clusters."""

import dataclasses

from doris_admin_operator.sandbox.doris import faults
from doris_admin_operator.sandbox.doris.state.shapes import Shape

S3 = "S3"
HDFS = "HDFS"


@dataclasses.dataclass(slots=True)
class Snapshot:
    database: str
    tables: tuple[Shape, ...]
    created_at: float
    # Written last. A cancelled backup leaves a snapshot without it, and the label stays taken.
    timestamp: str | None = None


@dataclasses.dataclass(eq=False, slots=True)
class Repository:
    id: int
    name: str
    type: str
    location: str
    read_only: bool
    created_at: float
    properties: dict[str, str] = dataclasses.field(repr=False)

    @property
    def folder(self) -> str:
        """The folder that holds the snapshots.

        It is named after the repository, so another cluster finds it only under the same name.
        """
        return f"{self.location.rstrip('/')}/__palo_repository_{self.name}"

    def lacks_info(self, label: str, timestamp: str) -> str:
        """Return Doris's words for a snapshot that has no such timestamp."""
        return f"Expected one file with path: {self.folder}/__ss_{label}/__info_{timestamp}. get: 0"

    def objection(self, switches: faults.Faults) -> str | None:
        """Why the repository cannot be used right now."""
        properties = self.properties
        if self.type == S3 and not self.location.lower().startswith(("s3://", "s3a://")):
            return f"Invalid S3 URI: {self.location}"
        if self.type == S3 and not properties.get("s3.endpoint"):
            return "Property s3.endpoint is required."
        if switches.storage_down:
            return "Errors while getting file status java.net.ConnectException: Connection refused"
        if self.type != S3 or not switches.storage_keys:
            return None
        secret_key = switches.storage_keys.get(properties.get("s3.access_key", ""))
        if secret_key is None:
            return "The Access Key Id you provided does not exist in our records. (Status Code: 403)"
        if secret_key != properties.get("s3.secret_key"):
            return "The request signature we calculated does not match the signature you provided. (Status Code: 403)"
        return None


@dataclasses.dataclass(slots=True)
class Storage:
    folders: dict[str, dict[str, Snapshot]] = dataclasses.field(default_factory=dict)

    def snapshots(self, repository: Repository) -> dict[str, Snapshot]:
        return self.folders.setdefault(repository.folder, {})
