"""Finds the segments that hold a trace.

Trace ids are random, so an index on disk would rewrite a page for each trace. This one is in memory, at about 20 bytes
a chunk, and is built again at each start.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping

import msgspec

# Six bytes. Two ids with one key only cost a needless look at a segment.
KEY_MASK = 2**47 - 1


class TraceIndex:
    def __init__(self) -> None:
        self.size = 0
        self._database = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
        self._database.executescript("""PRAGMA journal_mode = OFF;
            CREATE TABLE places (key INT, segment INT, PRIMARY KEY (key, segment)) WITHOUT ROWID""")

    def add(self, trace_ids: Mapping[int, Iterable[bytes]]) -> None:
        """Takes the ids in each segment."""
        query = """INSERT OR IGNORE INTO places
            SELECT keys.value, segments.key FROM json_each(?) AS segments, json_each(segments.value) AS keys"""
        keys = {segment: _keys(own) for segment, own in trace_ids.items()}
        self.size += self._database.execute(query, [as_json(keys)]).rowcount

    def remove(self, segment: int, trace_ids: Iterable[bytes]) -> None:
        query = "DELETE FROM places WHERE segment = ? AND key IN (SELECT value FROM json_each(?))"
        self.size -= self._database.execute(query, [segment, as_json(_keys(trace_ids))]).rowcount

    def find(self, trace_ids: list[bytes]) -> dict[bytes, list[int]]:
        """For each of these traces that may be stored, its segments, oldest first."""
        found = defaultdict(list)
        query = "SELECT ids.key, segment FROM json_each(?) AS ids CROSS JOIN places ON places.key = value"
        for number, segment in sorted(self._database.execute(query, [as_json(_keys(trace_ids))])):
            found[trace_ids[number]].append(segment)
        return found

    def close(self) -> None:
        self._database.close()


def as_json(values: object) -> str:
    """One statement over a JSON array takes half the time of one for each value."""
    return msgspec.json.encode(values).decode()


def _keys(trace_ids: Iterable[bytes]) -> list[int]:
    return [hash(trace_id) & KEY_MASK for trace_id in trace_ids]
