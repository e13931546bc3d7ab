"""Model Context Protocol spans. One call may have a client's span and a server's, which are folded later."""

from spanblame.dialects.payloads.values import first, text
from spanblame.dialects.step import Dialect, Step


def read(step: Step) -> None:
    fields = step.span.attributes
    if "mcp.method.name" not in fields:
        return
    if fields["mcp.method.name"] == "tools/call":
        step.kind = "tool"
        # The Python SDK's client names the tool only in the span's name, as "MCP send tools/call NAME".
        step.fill(name=first(fields, ("gen_ai.tool.name", "mcp.tool.name")) or step.span.name.split("tools/call ")[-1])
    else:
        step.fill(kind="other")
        step.plumbing = fields["mcp.method.name"] != "resources/read"
    # The convention sets this only on a JSON-RPC error.
    if (code := text(first(fields, ("rpc.response.status_code", "rpc.jsonrpc.error_code")))) and code.startswith("-"):
        step.fill(error=text(fields.get("rpc.jsonrpc.error_message")) or code, error_type=code)


DIALECT = Dialect(("mcp.method.name",), read, signs=(" mcp.method.name ",))
