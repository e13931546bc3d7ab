"""Opens the body of a stored diagnosis, which `engine/entries/body.py` wrote."""

import json
import zlib
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import zstandard

from spanblame.ledger.view import moment
from spanblame.trace import AgentTrace, Attribution, TraceNode
from spanblame.trace.serialise import check_version, load


@dataclass(frozen=True)
class Diagnosis:
    """A run that failed, or that bears on a proposal. Its verdict's `trace` and `findings` are the stored copies."""

    at: datetime
    verdict: Attribution

    @property
    def trace(self) -> AgentTrace:
        return self.verdict.trace or AgentTrace()

    @property
    def first_error(self) -> str | None:
        """What a run that recovered had met."""
        said = (
            *(node.error or node.metadata.get("refusal") for node in self.trace.nodes),
            *(finding.reasoning for finding in self.verdict.findings),
        )
        return next(filter(None, said), None)

    def to_dict(self) -> dict[str, Any]:
        return self.verdict.to_dict() | {"at": self.at.isoformat()}


def unpack(trace_id: str, at: float, packed: bytes) -> Diagnosis:
    # Format 1 was compressed with zlib.
    text = zstandard.decompress(packed) if packed.startswith(zstandard.FRAME_HEADER) else zlib.decompress(packed)
    body = json.loads(text, parse_constant=lambda _: None)
    check_version(body["format"], f"the diagnosis of {trace_id}")
    for finding in body.get("findings", ()):
        # The name that it was first stored under.
        finding.setdefault("suppressed", finding.get("discharged"))
    return Diagnosis(moment(at), load(Attribution, _upgraded(body, trace_id) if body["format"] == 1 else body))


def _upgraded(body: dict[str, Any], trace_id: str) -> dict[str, Any]:
    for culprit in body["culprits"]:
        culprit["evidence"] = [{"node_id": node_id, "quote": quote} for node_id, quote in culprit["evidence"]]
    nodes = [replace(TraceNode.from_dict(node), span_ids=tuple(node["span_ids"])) for node in body["nodes"]]
    trace = body["trace"] | {"nodes": nodes, "trace_id": trace_id, "service": body["verdict"]["service"]}
    verdict = {"trace_id": trace_id, "outcome": "failed", "summary": body["culprits"][0]["reasoning"], "trace": trace}
    return body | verdict | dict(body["verdict"])
