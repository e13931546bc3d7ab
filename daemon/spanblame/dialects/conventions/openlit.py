"""OpenLIT's vector stores. It records how many documents a search found, and never which."""

import re

from spanblame.dialects.payloads.values import count, first, sequence, text
from spanblame.dialects.step import Dialect, Step

SCOPES = tuple(f"openlit.instrumentation.{store}" for store in ("astra", "chroma", "milvus", "pinecone", "qdrant"))
SEARCHES = ("QUERY", "SEARCH", "SELECT")


def read(step: Step) -> None:
    span, fields = step.span, step.span.attributes
    if fields.get("gen_ai.operation.name") != "vectordb" and span.scope not in SCOPES:
        return
    # A call that raised has its name, and nothing else.
    operation = str(first(fields, ("db.operation.name", "db.operation")) or span.name.partition(" ")[0]).upper()
    # Some stores' searches are named GET, as their look-ups by id are.
    if operation in SEARCHES or (operation == "GET" and ("db.vector.query.top_k" in fields or span.status == "error")):
        step.kind = "retrieve"
        step.fill(
            input=_query(text(fields.get("db.query.text")) or ""),
            output=[] if count(fields.get("db.response.returned_rows")) == 0 else None,
            data_source=fields.get("db.collection.name"),
        )
    else:
        step.kind, step.plumbing = "other", True


def _query(recorded: str) -> str | None:
    """Chroma's is `texts=['...']`. Most stores record a vector, which says nothing."""
    if recorded.startswith("texts=["):
        return " ".join(map(str, sequence(recorded.removeprefix("texts="))))
    return None if re.search(r"[\[{=]|^no query provided$|^$", recorded) else recorded


DIALECT = Dialect((), read, signs=(" db.", *SCOPES))
