"""Another turn of the conversation shows that this one went wrong.

The user corrected the agent and it gave way, had to ask again, or was asked for what they had already said. Or the
agent contradicted itself with no new source, or a tool failed softly turn after turn. A user's mood is no evidence, and
users who correct themselves, change their minds, poll or ask about another item are healthy.
"""

from collections.abc import Iterator

from spanblame.evidence.conversation.exchanges import exchanges_of, openings
from spanblame.evidence.conversation.facts import turns_of
from spanblame.evidence.conversation.faults import faults_in, report_of
from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.report import Report

FIX_TYPE = "prompt"
MAX_EXCHANGES = 50
"""Turns within one trace that are compared: only the last are."""


def find(flow: Flow) -> Iterator[Report]:
    """Of the turns within this trace. The engine holds separate traces against each other."""
    if openings(flow):
        for fault in faults_in(turns_of(exchanges_of(flow, MAX_EXCHANGES))):
            yield report_of(fault, flow.by_id)
