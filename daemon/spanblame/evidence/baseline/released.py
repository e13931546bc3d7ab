"""Reads `baseline.json`, in which the first release kept the habits of all services."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec

from spanblame.evidence.baseline.habits import Habit, habit_key
from spanblame.trace import InputError

FILE_NAME = "baseline.json"
# Its means of scores and its routes by single words have no use any more.
TOPICS = ("fields", "latency", "search")

log = logging.getLogger(__name__)


def released_habits(path: Path, services: Sequence[str]) -> dict[str, dict[str, Habit]]:
    """By service. Spaces part a key's topic, service and tool, so only a known service may have one in its name."""
    try:
        stored = msgspec.json.decode(path.read_bytes())
        if stored["version"] > 1:
            raise InputError(f"{path} was written by a newer spanblame; upgrade, or delete it to learn afresh")
        habits = msgspec.convert(stored["habits"], dict[str, Habit])
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError):
        log.warning("%s is damaged, so healthy traffic will be learnt afresh.", path)
        return {}
    by_service: defaultdict[str, dict[str, Habit]] = defaultdict(dict)
    for key, habit in habits.items():
        topic, _, rest = key.partition(" ")
        known = (service for service in services if rest.startswith(f"{service[:80]} "))
        service = max(known, key=len, default=rest.partition(" ")[0])
        if topic in TOPICS:
            by_service[service][habit_key(topic, rest.removeprefix(f"{service[:80]} "))] = habit
    return by_service
