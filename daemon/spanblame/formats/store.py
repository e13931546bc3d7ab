"""Gathers each trace's records from files of any size. They wait in a temporary file, with only an index in memory."""

import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import Any, Self, cast

from msgspec.structs import replace

from spanblame.dialects.conventions.sessions import conversation_id_of
from spanblame.dialects.otlp import linked_trace_id, service_of
from spanblame.dialects.registry import is_agent_record
from spanblame.dialects.responses import Responses, response_id_of
from spanblame.formats.shapes import Found
from spanblame.trace import AgentTrace, InputError
from spanblame_otlp.records import Record, Signal, batches

IN_MEMORY_BYTES = 16 * 2**20
CHUNK_BYTES = 2**20
SCORE_MARKERS = (b".evaluation.", b".annotation.")
SESSION_MARKERS = (b"session.evaluations.", b"session.annotations.")

# A whole trace, or one trace's records followed by those of other traces that carry a score for it.
Unread = AgentTrace | list[Record]


class TraceStore:
    """It can be gone through more than once. What it gives is plain data, which another process can read."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        self._size = 0
        # Where each thing starts in the file.
        self._traces: list[int] = []
        self._chunks: defaultdict[bytes, list[int]] = defaultdict(list)
        self._carriers: defaultdict[bytes | None, list[int]] = defaultdict(list)
        # By conversation id, the spans that score a whole conversation, and their own trace's id.
        self._session_carriers: defaultdict[str | None, list[tuple[bytes, int]]] = defaultdict(list)
        self._agent_ids: set[bytes] = set()
        self._unplaced: list[Record] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return len(self._traces) + len(self._agent_ids)

    def __iter__(self) -> Iterator[Unread]:
        return map(self.get, self.keys())

    def keys(self) -> list[int | bytes]:
        self._place_scores()
        return [*self._traces, *(trace_id for trace_id in self._chunks if trace_id in self._agent_ids)]

    def get(self, key: int | bytes) -> Unread:
        if isinstance(key, int):
            return cast(AgentTrace, self._load(key))
        records = list(self._records([*self._chunks[key], *self._carriers.get(key, ())]))
        return [*records, *self._session_scores(records)] if self._session_carriers else records

    def _session_scores(self, records: list[Record]) -> Iterator[Record]:
        carriers = self._session_carriers.get(next(filter(None, map(conversation_id_of, records)), ""), ())
        return self._records(start for trace_id, start in carriers if trace_id != records[0].trace_id)

    def add(self, found: Iterable[Found]) -> None:
        for batch in batches(self._without_traces(found), CHUNK_BYTES):
            self._add_records(batch)

    def _without_traces(self, found: Iterable[Found]) -> Iterator[Record]:
        for item in found:
            if isinstance(item, Record):
                yield item
            elif item.nodes:
                self._traces.append(self._save(item))

    def _add_records(self, records: list[Record]) -> None:
        by_trace: defaultdict[bytes, list[Record]] = defaultdict(list)
        for record in records:
            by_trace[record.trace_id].append(record)
            has_score = record.signal is Signal.TRACES and record.holds_any(SCORE_MARKERS)
            if has_score and (judged := linked_trace_id(record)) not in (None, record.trace_id):
                self._carriers[judged].append(self._save([record]))
            elif has_score and record.holds_any(SESSION_MARKERS) and (session := conversation_id_of(record)):
                self._session_carriers[session].append((record.trace_id, self._save([record])))
        self._unplaced += (log for log in by_trace.pop(b"", ()) if log.holds_any(SCORE_MARKERS))
        for trace_id, own in by_trace.items():
            self._chunks[trace_id].append(self._save(own))
            if trace_id not in self._agent_ids and any(map(is_agent_record, own)):
                self._agent_ids.add(trace_id)

    def _place_scores(self) -> None:
        """A score that names only a response gets that model call's ids."""
        if not self._unplaced:
            return
        responses, unplaced, self._unplaced = Responses(limit=self._size), self._unplaced, []
        for record in self._records(start for trace_id in self._agent_ids for start in self._chunks[trace_id]):
            if record.signal is Signal.TRACES and (response_id := response_id_of(record)):
                responses.add(service_of([record]), response_id, record)
        for log in unplaced:
            if ids := responses.find(service_of([log]), response_id_of(log) or ""):
                self._add_records([replace(log, trace_id=ids[0], span_id=ids[1])])

    def _records(self, starts: Iterable[int]) -> Iterator[Record]:
        return (record for start in starts for record in self._load(start))

    def _save(self, item: Unread) -> int:
        start = self._file.seek(self._size)
        try:
            self._size += self._file.write(pickle.dumps(item))
        except OSError as error:
            raise InputError(f"a large file needs room in the temporary folder (TMPDIR): {error.strerror}") from error
        return start

    def _load(self, start: int) -> Any:
        self._file.seek(start)
        return pickle.load(self._file)
