"""What is going on in each group, as the stages that change members tell those after them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from doris_admin_operator.api.cluster import status


@dataclass(frozen=True, slots=True)
class Activity:
    """Groups by key. Activities are only ever joined, so no stage can take back another's."""

    changing: frozenset[str] = frozenset()
    """Members are leaving, changing role or being replaced, so a roll waits."""
    rolling: frozenset[str] = frozenset()
    """It is their turn in a roll."""
    drains: Mapping[str, status.DrainStatus] = field(default_factory=dict)

    def __or__(self, other: "Activity") -> "Activity":
        if other is IDLE:
            return self
        return Activity(self.changing | other.changing, self.rolling | other.rolling, {**self.drains, **other.drains})


IDLE = Activity()


def changing_members(group_key: str) -> Activity:
    """The activity of one group whose members are leaving, changing role or being replaced."""
    return Activity(changing=frozenset({group_key}))
