"""Sums over time, from which every rate and chart is drawn.

| name     | key                                                      |
| traces   | how the trace was scored                                 |
| failures | the incident's id                                        |
| unseen   | what hid part of the run: `not_whole` or `no_content`    |
| answered | the id of the rule that gave the diagnosis               |
| spared   | the id of the collapse that spared the judges' calls     |
| runs     | an agent's or tool's kind and name, a line each          |
| faults   | the same, and a line for the kind of fault               |
| nodes    | a node of the map, as `kind:name`                        |
| edges    | two nodes, a line each                                   |
| blamed   | a node, and a line for the incident's id                 |
| sampling | `read` or `unread`, of the runs that their scores passed |
| spend    | `calls`, `tokens`, `cost` or `unpriced_calls`, our own   |

The runs that their scores passed are a sample, so their `runs`, `faults`, `nodes` and `edges` have SAMPLED in front.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, and_, func, select

from spanblame.engine.entries.counted import SAMPLED, Count
from spanblame.ledger.database import Database
from spanblame.ledger.tables import counts, incidents
from spanblame.ledger.view import DAY, HOUR, MINUTE, View, moment

WIDTHS = (MINUTE, HOUR, DAY)
MINUTES_KEPT_SECONDS = 8 * DAY
"""Age of the ledger's counts by the minute: those by the hour and day remain."""
ADD = """INSERT INTO counts (name, width, start, service, key, value) VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (name, width, start, service, key) DO UPDATE SET value = counts.value + excluded.value"""
# The name, the minute's start, the service and the key.
Slot = tuple[str, int, str, str]
Amounts = defaultdict[Slot, float]
# For each key, a value for each point of the view.
Series = defaultdict[str, list[int]]


@dataclass(frozen=True)
class Point:
    start: datetime
    traces: int
    # By fix type.
    failures: dict[str, int]


@dataclass(frozen=True)
class Overview:
    traces: int
    failures: int
    scored_by: dict[str, int]
    unseen: dict[str, int]
    spend: dict[str, float]
    points: list[Point]


class Counts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def overview(self, view: View) -> Overview:
        with self._database.reading() as connection:
            scored_by = {key: int(value) for key, value in totals(connection, "traces", view).items()}
            traces = series(connection, "traces", view, counts.c.name)["traces"]
            ours = incidents.c.id == counts.c.key, *wanted_by(view)
            failures = series(connection, "failures", view, incidents.c.fix_type, *ours)
            failed: float | None = sum(map(sum, failures.values()))
            if view.since < view.starts[0]:
                failed = connection.scalar(select(func.sum(counts.c.value)).where(within("failures", view), *ours))
            return Overview(
                traces=sum(scored_by.values()),
                failures=int(failed or 0),
                scored_by=scored_by,
                unseen={key: int(value) for key, value in totals(connection, "unseen", view).items()},
                spend=totals(connection, "spend", view),
                points=[
                    Point(moment(start), traces[i], {kind: values[i] for kind, values in failures.items() if values[i]})
                    for i, start in enumerate(view.starts)
                ],
            )

    def services(self) -> list[str]:
        with self._database.reading() as connection:
            return sorted(totals(connection, "traces", View(), counts.c.service))

    def busiest(self, view: View) -> str | None:
        with self._database.reading() as connection:
            traffic = totals(connection, "traces", view, counts.c.service)
        return max(traffic, key=traffic.__getitem__, default=None)


def slot(name: str, at: float, service: str, key: str) -> Slot:
    return name, int(at // MINUTE) * MINUTE, service, key


def add(database: Database, connection: Connection, amounts: Mapping[Slot, float]) -> None:
    sums: defaultdict[tuple[Any, ...], float] = defaultdict(float)
    for (name, start, service, key), amount in amounts.items():
        for width in WIDTHS:
            sums[name, width, start // width * width, service, key] += amount
    database.execute_many(connection, ADD, [(*place, amount) for place, amount in sums.items()])


@lru_cache(1024)
def decoded(counted: str) -> list[Count]:
    """Most runs count as many others do."""
    return msgspec.json.decode(counted, type=list[Count])


def counted_by(row: Mapping[Any, Any]) -> list[Any]:
    """Of a row of `diagnoses` or `outcomes`. A diagnosis from before schema 0003 does not say."""
    counted = decoded(row["counted"]) if isinstance(row["counted"], str) else row["counted"]
    return list(counted or ([("traces", row["scored_by"], 1)] if "scored_by" in row else []))


def count_row(amounts: Amounts, row: Mapping[Any, Any], times: int) -> None:
    failure = [("failures", row["signature"], 1)] if "signature" in row else []
    for name, key, amount in counted_by(row) + failure:
        amounts[slot(name, row["at"], row["service"], key)] += amount * times


def within(name: str, view: View) -> ColumnElement[bool]:
    width = max(width for width in WIDTHS if view.step % width == 0)
    wanted = [counts.c.name == name, counts.c.width == width, counts.c.start >= view.since]
    wanted += [counts.c.start <= view.until] if view.until else []
    return and_(*wanted, *([counts.c.service == view.service] if view.service else []))


def wanted_by(view: View) -> list[ColumnElement[bool]]:
    """The view's conditions on incidents."""
    wanted = {incidents.c.fix_type: view.fix_type, incidents.c.state: view.state, incidents.c.id: view.incident}
    return [column == value for column, value in wanted.items() if value]


def totals(connection: Connection, name: str, view: View, by: ColumnElement[str] = counts.c.key) -> dict[str, float]:
    rows = connection.execute(select(by, func.sum(counts.c.value)).where(within(name, view)).group_by(by))
    return {key: value for key, value in rows if value > 0}


def by_service(
    connection: Connection, name: str, view: View, weight: ColumnElement[float] | float = 1.0
) -> defaultdict[str, dict[str, float]]:
    query = select(counts.c.service, counts.c.key, func.sum(counts.c.value * weight)).where(within(name, view))
    found = defaultdict[str, dict[str, float]](dict)
    for service, key, value in connection.execute(query.group_by(counts.c.service, counts.c.key)):
        if value > 0:
            found[service][key] = value
    return found


def estimated(
    connection: Connection, name: str, view: View, weight: ColumnElement[float] | float = 1.0
) -> defaultdict[str, dict[str, float]]:
    """As `by_service`, where each run that its own score passed and that was read also stands for the unread ones."""
    found, sampling = (by_service(connection, counted, view, weight) for counted in (name, "sampling"))
    for service, sampled in by_service(connection, SAMPLED + name, view, weight).items():
        scale = 1 + sampling[service].get("unread", 0) / sampling[service].get("read", 1)
        for key, value in sampled.items():
            found[service][key] = found[service].get(key, 0) + scale * value
    return found


def series(
    connection: Connection, name: str, view: View, by: ColumnElement[str], *where: ColumnElement[bool]
) -> Series:
    starts = view.starts
    query = select(by, counts.c.start, func.sum(counts.c.value)).group_by(counts.c.start, by)
    found: Series = defaultdict(lambda: [0] * len(starts))
    for key, start, value in connection.execute(query.where(within(name, view), *where)):
        if start >= starts[0]:
            # A replica whose clock runs ahead writes into the future.
            found[key][min((start - starts[0]) // view.step, len(starts) - 1)] += int(value)
    return found
