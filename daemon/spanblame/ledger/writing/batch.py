"""Rows that wait for the database, and the one transaction that stores them."""

import json
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol

from sqlalchemy import Connection, bindparam, delete, insert, select

from spanblame.engine.rules.observe import RuleObservation
from spanblame.ledger.database import Database, rows_having
from spanblame.ledger.failures.incidents import title
from spanblame.ledger.review.proposals import ProposalLog
from spanblame.ledger.tables import batches, diagnoses, examples, incidents, observations, outcomes, passes, ties
from spanblame.ledger.traffic import counts
from spanblame.trace.verdict import UNREAD

Values = dict[str, Any]
UPDATING = "ON CONFLICT (id) DO UPDATE SET " + ", ".join(
    f"{name} = excluded.{name}" for name in ("state", "state_since", "regressed", "first_seen", "last_seen")
)


@dataclass(slots=True)
class Failure:
    row: Values
    component: str
    fault: str
    started_at: float
    # The trace was counted already, under another verdict.
    revised: bool


class Group(NamedTuple):
    """What the traces in one row of `outcomes` share."""

    at: float
    service: str
    outcome: str
    why: str
    counted: str


@dataclass
class Batch:
    id: str
    failures: list[Failure] = field(default_factory=list)
    outcomes: defaultdict[Group, list[str]] = field(default_factory=lambda: defaultdict(list))
    examples: list[Values] = field(default_factory=list)
    passes: dict[str, Values] = field(default_factory=dict)
    ties: list[Values] = field(default_factory=list)
    amounts: counts.Amounts = field(default_factory=lambda: defaultdict(float))
    observations: list[RuleObservation] = field(default_factory=list)
    verdicts: int = 0


@dataclass(frozen=True)
class IncidentEvent:
    event: Literal["new", "regressed"]
    id: str
    title: str
    service: str
    fix_type: str


class Learner(Protocol):
    """Learns from verdicts in the transaction that stores them."""

    def learn(
        self, open_log: Callable[[str], AbstractContextManager[ProposalLog]], observations: list[RuleObservation]
    ) -> None: ...


def store(database: Database, batch: Batch, learner: Learner | None = None) -> list[IncidentEvent]:
    """Storing a batch or a failure again changes nothing. Only a revised failure replaces the one before."""
    with database.writing() as connection:
        if connection.scalar(select(batches.c.id).where(batches.c.id == batch.id)):
            return []
        connection.execute(insert(batches), {"id": batch.id, "at": time.time()})
        database.insert_many(connection, passes, batch.passes.values(), "ON CONFLICT DO NOTHING")
        for table, rows in ((ties, batch.ties), (examples, batch.examples)):
            if rows:
                connection.execute(database.insert(table).on_conflict_do_nothing(), rows)
        if learner:
            learner.learn(lambda topic: nullcontext(ProposalLog(connection, topic)), batch.observations)
        if batch.examples:
            is_observed = examples.c.trace_id.in_(select(observations.c.trace_id))
            connection.execute(delete(examples).where(~examples.c.is_cited, ~is_observed))
        amounts = batch.amounts.copy()
        database.insert_many(connection, outcomes, _outcome_rows(batch, amounts))
        fresh = _new_failures(connection, batch.failures, amounts)
        database.insert_many(connection, diagnoses, [failure.row for failure in fresh])
        counts.add(database, connection, amounts)
        return _group(database, connection, fresh)


def _outcome_rows(batch: Batch, amounts: counts.Amounts) -> list[Values]:
    rows, now = [], time.time()
    for number, (group, traces) in enumerate(batch.outcomes.items()):
        trace_ids = " ".join(["", *traces])
        row = group._asdict() | {"id": f"{batch.id}:{number:06}", "stored_at": now, "trace_ids": trace_ids}
        row |= {"size": len(trace_ids) + len(group.counted) + len(group.why)}
        counts.count_row(amounts, row, len(traces))
        rows.append(row)
    return rows


def _new_failures(connection: Connection, failures: list[Failure], amounts: counts.Amounts) -> list[Failure]:
    """Those that are not stored yet, or that replace one, which is deleted."""
    ids = [failure.row["trace_id"] for failure in failures]
    stored = {
        row.trace_id: row._asdict() for row in rows_having(connection, select(diagnoses), diagnoses.c.trace_id, ids)
    }
    fresh: dict[str, Failure] = {}
    for trace_id, failure in zip(ids, failures, strict=True):
        if old := stored.get(trace_id):
            if not failure.revised or failure.fault == UNREAD or failure.row["body"] == old["body"]:
                continue
            connection.execute(delete(diagnoses).where(diagnoses.c.trace_id == trace_id))
            counts.count_row(amounts, old, -1)
            # Only the blame moves.
            counted = [count for count in counts.counted_by(old) if count[0] != "blamed"]
            counted += [count for count in counts.counted_by(failure.row) if count[0] == "blamed"]
            failure = replace(failure, row=failure.row | {"at": old["at"], "counted": json.dumps(counted)})
        counts.count_row(amounts, failure.row, 1)
        stored[trace_id], fresh[trace_id] = failure.row, failure
    if late := [{"late": trace_id} for trace_id, failure in fresh.items() if failure.revised]:
        connection.execute(delete(passes).where(passes.c.trace_id == bindparam("late")), late)
    return list(fresh.values())


def _group(database: Database, connection: Connection, failures: list[Failure]) -> list[IncidentEvent]:
    groups: defaultdict[str, list[Failure]] = defaultdict(list)
    for failure in failures:
        groups[failure.row["signature"]].append(failure)
    known = {row.id: row._asdict() for row in rows_having(connection, select(incidents), incidents.c.id, list(groups))}
    rows, events = [], []
    for signature, group in groups.items():
        times = [failure.row["at"] for failure in group]
        incident = known.get(signature) or _opened(group[0])
        incident["first_seen"] = min(incident["first_seen"], *times)
        incident["last_seen"] = max(incident["last_seen"], *times)
        # A run that had begun by then cannot show that the fix failed.
        returned = (
            incident["state"] == "resolved" and max(failure.started_at for failure in group) > incident["state_since"]
        )
        if returned:
            incident |= {"state": "open", "state_since": max(times), "regressed": True}
        rows.append(incident)
        if returned or signature not in known:
            about = title(incident["component"], incident["fault"]), incident["service"], incident["fix_type"]
            events.append(IncidentEvent("regressed" if returned else "new", signature, *about))
    database.insert_many(connection, incidents, rows, UPDATING)
    return events


def _opened(failure: Failure) -> Values:
    row = failure.row
    return {
        "id": row["signature"],
        "service": row["service"],
        "fix_type": row["fix_type"],
        "component": failure.component,
        "fault": failure.fault,
        "state": "open",
        "regressed": False,
    } | dict.fromkeys(("state_since", "first_seen", "last_seen"), row["at"])
