"""Small verdicts, as the engine would hand them to the ledger."""

import hashlib
import itertools
import time
import uuid
from dataclasses import replace

from spanblame.engine import State, evaluate
from spanblame.engine.entries import entry_of
from spanblame.engine.entries.message import Message, encode
from spanblame.ledger import Writer
from spanblame.settings.privacy import Privacy
from spanblame.trace import AgentTrace, Attribution, Culprit, Finding, ModelCall, Quote, TraceNode

PASSED = State("passed", "evidence")
_numbers = itertools.count(1)
AGENT, PLAN, TOOL, REPLY = (f"{number:016x}" for number in (0xA1, 0xA2, 0xA3, 0xA4))


def run(service="desk", version="1.41", tool="search", model="small", result="no rows matched"):
    nodes = [
        TraceNode("desk", "Where is it?", "I do not know.", AGENT, None, "agent", started_at=0, ended_at=3),
        TraceNode("plan", "Where is it?", "", PLAN, AGENT, "reason", started_at=0, ended_at=1),
        TraceNode(tool, {"query": "it"}, result, TOOL, AGENT, "tool", started_at=1, ended_at=2),
        TraceNode("reply", None, "I do not know.", REPLY, AGENT, "reason", started_at=2, ended_at=3),
    ]
    nodes[1].model_call = ModelCall(model=model)
    about = {"service": service, "service_version": version, "question": "Where is it?", "answer": "I do not know."}
    return AgentTrace(nodes, tokens=120, trace_id=f"{next(_numbers):032x}", **about)


def passed(scored_by="evidence", read=True, **about):
    trace = run(**about)
    return Attribution(
        trace_id=trace.trace_id,
        service=trace.service,
        outcome="passed",
        score=1.0,
        scored_by=scored_by,
        trace=trace if read else None,
    )


def failed(fix_type="retrieval", fault="found nothing", quote="no rows", detector="empty-retrieval", **about):
    verdict = passed(**about)
    tool = verdict.trace.nodes[2].name
    words = {"fix_type": fix_type, "fault": fault, "reasoning": f"{tool} {fault}.", "suggestion": "Check the index."}
    verdict.outcome, verdict.score, verdict.summary = "failed", 0.1, words["reasoning"]
    verdict.signature = hashlib.sha256(ascii((verdict.service, tool, fix_type, fault)).encode()).hexdigest()[:16]
    verdict.culprits = [
        Culprit(
            node_id=TOOL,
            node_name=tool,
            severity="primary",
            confidence=0.9,
            detector=detector,
            methods=["evidence"],
            evidence=[Quote(TOOL, quote)],
            component=tool,
            path=[TOOL, REPLY],
            **words,
        )
    ]
    verdict.findings = [
        Finding(detector="tool-error", node_id=PLAN, strength=0.5, suppressed="a later call succeeded", **words)
    ]
    return verdict


def assessed(engine, records):
    """The verdict that the daemon's workers give, with its trace."""
    return evaluated(records, (), replace(engine.context, keeps_traces=True)).verdict


def message_of(*verdicts, change="first", at=None, previous=PASSED, **privacy):
    return encode(
        Message(at or time.time(), [entry_of(verdict, change, Privacy(**privacy), previous) for verdict in verdicts])
    )


def write_messages(ledger, *messages, learner=None):
    """Stores them as one replica would, and returns what it would announce."""
    events = []
    writer = Writer(ledger.database, events.extend, learner)
    writer.write([(uuid.uuid4().hex, message) for message in messages])
    assert not writer.dropped
    return events


def write(ledger, *verdicts, learner=None, **how):
    return write_messages(ledger, message_of(*verdicts, **how), learner=learner)


def write_at(ledger, timed):
    """Stores verdicts that each come with their run's time."""
    write_messages(ledger, *(message_of(verdict, at=at) for at, verdict in timed))


def evaluated(*arguments, **options):
    stages = evaluate(*arguments, **options)
    try:
        while True:
            next(stages)
    except StopIteration as end:
        return end.value
