"""What has been learned, as data."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

# In a tool step's metadata: the `refusal` that it met and the `recipe` that it tried.
# If that failed, also the `error` and whether it was an `outage`.
REPAIR_KEY = "spanblame.repair"
_as_json = json.JSONEncoder(sort_keys=True, check_circular=False).encode


@dataclass(frozen=True)
class Rule:
    """A change for one subject, such as a tool or a shape of failure. A subject has one rule at most."""

    kind: str
    service: str
    subject: str
    # JSON data. None stands for leaving the subject as it is.
    change: Any

    @property
    def id(self) -> str:
        """Hashed, so that replicas agree on it."""
        return digest(self.kind, self.service, self.subject, self.change)

    @property
    def topic(self) -> str:
        """What rival rules share."""
        return digest(self.kind, self.service, self.subject)


class Rulebook:
    """The rules in force at one moment."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self._index: dict[tuple[str, str], dict[str, Rule]] = {}
        for rule in rules:
            self._index.setdefault((rule.kind, rule.service), {})[rule.subject] = rule

    def of(self, kind: str, service: str) -> dict[str, Rule]:
        """By subject."""
        return self._index.get((kind, service), {})


def digest(*parts: Any) -> str:
    return hashlib.sha256(_as_json(parts).encode()).hexdigest()[:16]
