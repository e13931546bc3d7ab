"""Times each page on a ledger of a million diagnoses: `python -m tests.benchmarks.pages [--url POSTGRESQL_URL]`.

The diagnoses go in through the writer's own transaction. They are spread evenly over 30 days, among 20 services and
400 incidents, of which the largest holds about a quarter.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from starlette.testclient import TestClient

from spanblame.engine.entries import entry_of
from spanblame.ledger import Ledger, View
from spanblame.ledger.traffic.counts import slot
from spanblame.ledger.writing.batch import Batch, store
from spanblame.ledger.writing.rows import RowBuilder
from spanblame.settings import Settings
from spanblame.settings.privacy import Privacy
from spanblame.trace.verdict import FIX_TYPES
from spanblame.web import create_app
from tests.support.verdicts import failed

LIMIT_MS = 300
SPAN_SECONDS = 30 * 86400
INCIDENTS, SERVICES, BATCH = 400, 20, 10_000
PASSES_A_FAILURE = 9
REPEATS = 5


def fill(ledger, count):
    chance, models = random.Random(1), Batch("models")
    for number in range(INCIDENTS):
        # Random text, so that a stored run compresses to about the size of a real one.
        about = {"service": f"service-{number % SERVICES}", "result": chance.randbytes(900).hex()}
        verdict = failed(FIX_TYPES[number % 6], f"fault {number}", **about)
        RowBuilder().add(models, entry_of(verdict, "first", Privacy()), time.time())
    kinds, weights = models.failures, [1 / rank**1.2 for rank in range(1, INCIDENTS + 1)]
    start = time.time() - SPAN_SECONDS
    for first in range(0, count, BATCH):
        batch = Batch(str(first))
        for number, kind in enumerate(chance.choices(kinds, weights, k=min(BATCH, count - first)), first):
            # The pages link to the id in the stored run, and the newest is looked up.
            trace_id = chance.randbytes(16).hex() if number < count - 1 else kind.row["trace_id"]
            own = {"trace_id": trace_id, "at": start + SPAN_SECONDS * number / count}
            row = kind.row | own
            batch.failures.append(replace(kind, row=row, started_at=row["at"]))
            batch.amounts[slot("traces", row["at"], row["service"], "evidence")] += PASSES_A_FAILURE
            if number % 2:
                sampled = {key: row[key] for key in ("trace_id", "at", "service", "lot")}
                batch.passes[row["trace_id"]] = sampled | {"weight": 18, "traits": '["version=1.40", "tool=search"]'}
        store(ledger.database, batch)


def measure(ledger, windows=("1h", "6h", "24h", "7d", "30d")):
    client = TestClient(create_app(ledger, Settings(), "token"), headers={"Authorization": "Bearer token"})
    largest = ledger.incidents.page(View()).items[0]
    trace_id = ledger.diagnoses.page(View()).items[0].verdict.trace_id
    # No incident has this service and this fix type, so the search for one finds nothing and reads all.
    nothing = "service=service-0&fix_type=tool_schema"
    paths = ["/?", "/?service=service-0&fix_type=prompt&", "/incidents?", f"/incidents/{largest.id}?", "/traces?"]
    paths += [f"/traces?incident={largest.id}&", f"/traces?{nothing}&", f"/traces/{trace_id}?"]
    paths += ["/api/v1/diagnoses?", "/api/v1/incidents?"]
    for path in paths:
        yield path, {window: median_ms(client, f"{path}window={window}") for window in windows}


def median_ms(client, path):
    times = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        client.get(path).raise_for_status()
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--diagnoses", type=int, default=1_000_000)
    parser.add_argument("--url", help="an empty PostgreSQL database; otherwise SQLite, which takes about 3 GB")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Ledger(options.url or Path(folder, "ledger.sqlite")) as ledger:
        fill(ledger, options.diagnoses)
        slowest = 0
        for path, times in measure(ledger):
            print(f"{path[:48]:48}", *(f"{window:>4} {ms:4.0f} ms" for window, ms in times.items()))
            slowest = max(slowest, *times.values())
    print(f"With {options.diagnoses:,} diagnoses the slowest page takes {slowest:.0f} ms; the limit is {LIMIT_MS}.")
    sys.exit(slowest > LIMIT_MS)


if __name__ == "__main__":
    main()
