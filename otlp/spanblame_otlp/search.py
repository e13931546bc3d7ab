"""Finds records by what their bytes hold, so that the others need not be parsed."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, repeat, tee
from operator import attrgetter

from stringzilla import contains

from spanblame_otlp.records import Record


def holding(records: Iterable[Record], markers: Sequence[bytes]) -> Iterator[Record]:
    """Those that hold any of the markers. All traffic is searched, so no line of Python runs for each record."""
    records, searched = tee(records)
    copies = tee(map(attrgetter("payload"), searched), len(markers))
    hits = [map(contains, payloads, repeat(marker)) for payloads, marker in zip(copies, markers, strict=True)]
    return compress(records, map(any, zip(*hits, strict=True)))
