"""Takes files of any size down the offline path: a few traces are in memory at a time, and every core helps."""

import io
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import partial
from typing import IO, NamedTuple

from spanblame.dialects import service_of
from spanblame.dialects.conventions.sessions import conversation_id_of
from spanblame.engine import Context
from spanblame.engine.model_stage import wants_model
from spanblame.formats import Saved, saved_of
from spanblame.formats.registry import read_file
from spanblame.formats.shapes import Found
from spanblame.formats.store import TraceStore, Unread
from spanblame.library.offline import assess_all
from spanblame.trace import UNNAMED, AgentTrace, Attribution, InputError, Score
from spanblame.workers.parallel import Parallel
from spanblame_otlp.exporters.file import LINE_START

# What a worker is given at a time: lines of a file, or traces. A conversation stays together.
BLOCK_BYTES, BLOCK_RUNS = 2 * 2**20, 16

Job = list[tuple[int, Unread, Sequence[Score]]]
# Gives the part of a verdict that is needed, since a trace costs as much to send back as it took to read.
Keep = Callable[[Attribution], Attribution]


class Listed(NamedTuple):
    """What stays in memory of a stored trace."""

    key: int | bytes
    service: str
    conversation_id: str | None
    scores: list[Score]


def read_lines(parallel: Parallel, context: Context, name: str, file: IO[bytes]) -> Iterator[Found]:
    """`read_file`, but OTLP/JSON lines, which are slow to decode, are shared out."""
    is_lines = file.readline(8 * BLOCK_BYTES).startswith(LINE_START) and file.read(len(LINE_START)) == LINE_START
    file.seek(0)
    blocks = iter(lambda: file.readlines(BLOCK_BYTES), [])
    for found in parallel.map(_decoded, blocks, context) if is_lines else [None]:
        if found is None:
            # It is read as a whole, which names any fault by its line. A record that comes twice counts once.
            file.seek(0)
            yield from read_file(name, file)
            return
        yield from found


def list_traces(store: TraceStore, context: Context, only: Container[str] | None, score: float | None) -> list[Listed]:
    """Its traces, or `only` those with these ids. Each has the given score, or else those that were saved with it."""
    listed = []
    for key in store.keys():  # noqa: SIM118
        trace = (saved := _outline(store.get(key))).trace
        if only is None or trace.trace_id.lower() in only:
            scores = saved.scores(context.score_finder.scores_in) if score is None else [Score(UNNAMED, score)]
            listed.append(Listed(key, trace.service, trace.conversation_id, scores))
    return listed


def _outline(unread: Unread) -> Saved:
    """Its ids and service, which is enough to find its scores and its conversation."""
    if isinstance(unread, AgentTrace):
        return Saved(unread, [])
    own = [record for record in unread if record.trace_id == unread[0].trace_id]
    ids = set(map(conversation_id_of, own)) - {None}
    if (len(ids) > 1 or "" in ids) and (saved := saved_of(unread)):
        return saved
    trace = AgentTrace(trace_id=own[0].trace_id.hex(), service=service_of(own), conversation_id=next(iter(ids), None))
    return Saved(trace, unread)


def assess_stored(
    parallel: Parallel, context: Context, store: TraceStore, listed: Sequence[Listed], keep: Keep
) -> Iterator[Attribution]:
    """The verdicts of the listed traces, in that order."""
    together: defaultdict[object, list[int]] = defaultdict(list)
    for index, trace in enumerate(listed):
        together[(trace.service, trace.conversation_id) if trace.conversation_id else index].append(index)
    jobs = _jobs(store, listed, together.values())
    done: dict[int, Attribution | None] = {}
    position = 0
    for verdicts in parallel.map(partial(_assessed, keep), jobs, context):
        done |= verdicts
        while position in done:
            yield from filter(None, [done.pop(position)])
            position += 1


def _jobs(store: TraceStore, listed: Sequence[Listed], groups: Iterable[list[int]]) -> Iterator[Job]:
    job, size = Job(), 0
    for group in groups:
        for index in group:
            job.append((index, unread := store.get(listed[index].key), listed[index].scores))
            size += sum(len(record.payload) for record in unread) if isinstance(unread, list) else 0
        if size >= BLOCK_BYTES or len(job) >= BLOCK_RUNS:
            yield job
            job, size = [], 0
    yield from filter(None, [job])


def whole(verdict: Attribution) -> Attribution:
    return verdict


def whole_if_failed(verdict: Attribution) -> Attribution:
    return verdict if verdict.culprits else verdict.drop_trace()


def _decoded(lines: list[bytes], _context: Context) -> list[Found] | None:
    if not all(line.startswith(LINE_START) or line.isspace() for line in lines):
        return None
    try:
        return list(read_file("", io.BytesIO(b"".join(lines))))
    except InputError:
        return None


def _assessed(keep: Keep, job: Job, context: Context) -> dict[int, Attribution | None]:
    """None for what turns out to be no agent trace."""
    runs = {index: (saved, scores) for index, unread, scores in job if (saved := saved_of(unread))}
    verdicts = assess_all(context, [saved for saved, _ in runs.values()], [scores for _, scores in runs.values()])
    found: dict[int, Attribution | None] = {index: None for index, _, _ in job}
    for index, verdict in zip(runs, verdicts, strict=True):
        found[index] = verdict if wants_model(verdict, context) else keep(verdict)
    return found
