"""What is normal for each service, at one moment. A snapshot never changes, and is all that a detector sees."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from spanblame.evidence.baseline.habits import Habit, habit_key
from spanblame.evidence.baseline.retrieval import RetrieverModel
from spanblame.evidence.baseline.routing import RouterModel
from spanblame.evidence.baseline.terms import storable
from spanblame.evidence.baseline.trend import Trend

Parts = Mapping[tuple[str, ...], Any]


class Subject(NamedTuple):
    """What has a history of its own. The kind is `router`, `retriever` or, with no name, `tools`."""

    service: str
    kind: str
    name: str = ""

    @staticmethod
    @lru_cache(maxsize=2048)
    def of(service: str, kind: str, name: str = "") -> "Subject":
        """With names that any database can store."""
        return Subject(storable(service), kind, storable(name))


@dataclass(frozen=True)
class Baseline:
    # A subject has its model or habits, (*subject, "trend") its trend, and (service,) says that its quota is used up.
    parts: Parts = field(default_factory=dict)

    def habit(self, topic: str, service: str, name: str) -> Habit | None:
        """What is usual for a tool, if enough recent cases show it. Topics: fields, latency and search."""
        habits: Mapping[str, Habit] = self.parts.get(Subject.of(service, "tools"), {})
        return habits.get(habit_key(topic, name))

    def router(self, service: str, name: str) -> tuple[RouterModel, Trend] | None:
        return self._judge(Subject.of(service, "router", name))

    def retriever(self, service: str, name: str) -> tuple[RetrieverModel, Trend] | None:
        return self._judge(Subject.of(service, "retriever", name))

    def wants(self, service: str) -> bool:
        """Whether another run of the service would be learnt from."""
        return Subject.of(service, "tools")[:1] not in self.parts

    def changes_since(self, old: "Baseline") -> Parts:
        """Models are large and seldom change, so a worker is sent only this."""
        return {
            key: self.parts.get(key)
            for key in {*old.parts, *self.parts}
            if old.parts.get(key) is not self.parts.get(key)
        }

    def updated(self, changes: Parts) -> "Baseline":
        return Baseline({key: part for key, part in {**self.parts, **changes}.items() if part is not None})

    def _judge(self, subject: Subject) -> tuple[Any, Trend] | None:
        model = self.parts.get(subject)
        return (model, self.parts[*subject, "trend"]) if model else None
