"""A rebalance gives each replica a part of a trace, and tells it nothing. No part of a healthy run may fail."""

import json
import random
from collections import defaultdict

import pytest
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spanblame.engine import Engine
from spanblame.formats import load_records
from spanblame.settings import Settings
from spanblame_otlp.records import Signal
from tests.evaluation.snapshot import FOLDERS
from tests.support.verdicts import evaluated

CUTS_A_RUN = 5


def healthy_runs(folder):
    """By scenario, each run's records in the order in which they left the agent."""
    runs = defaultdict(list)
    for record in load_records([*folder.glob("traces.*"), *folder.glob("logs.*")]):
        runs[record.trace_id.hex()].append(record)
    labels = map(json.loads, (folder / "labels.jsonl").read_text("utf-8").splitlines())
    return [(label["scenario"], in_order(runs[label["trace_id"]])) for label in labels if not label["failed"]]


def in_order(records):
    """Spans keep the order of their file, and a log record goes before the first span that ended after it."""
    timed, latest = [], 0
    for record in records:
        if record.signal is Signal.TRACES:
            timed.append((latest := max(latest, Span.FromString(record.payload).end_time_unix_nano), record))
        else:
            log = LogRecord.FromString(record.payload)
            timed.append((log.time_unix_nano or log.observed_time_unix_nano, record))
    return [record for _, record in sorted(timed, key=lambda pair: pair[0])]


def cuts(records, chance):
    places = range(1, len(records))
    for cut in chance.sample(places, min(CUTS_A_RUN, len(places))):
        yield f"[:{cut}]", records[:cut]
        yield f"[{cut}:]", records[cut:]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_no_part_of_a_healthy_run_fails(folder):
    context, chance = Engine(Settings()).context, random.Random(folder.name)

    def fails(records):
        result = evaluated(records, (), context)
        return result is not None and result.verdict.outcome == "failed"

    runs = [(scenario, records) for scenario, records in healthy_runs(folder) if not fails(records)]
    assert runs
    assert not [(scenario, name) for scenario, records in runs for name, part in cuts(records, chance) if fails(part)]
