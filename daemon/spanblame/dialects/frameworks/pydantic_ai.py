"""Pydantic AI."""

from spanblame.dialects.payloads.values import first, sequence
from spanblame.dialects.step import Dialect, Step

# Ends what the framework says, in the user's role, when it rejects an output.
RETRY_PROMPT = "Fix the errors and try again."


def read(step: Step) -> None:
    if step.span.scope != "pydantic-ai":
        return
    fields = step.span.attributes
    if step.kind == "tool":
        step.fill(input=fields.get("tool_arguments"), output=fields.get("tool_response"))
    elif step.kind == "reason":
        return
    elif agent := first(fields, ("gen_ai.agent.name", "agent_name")):
        step.kind, step.agent = "agent", agent
        if step.error is not None:
            # A model call that failed does not record its messages.
            messages = sequence(fields.get("pydantic_ai.all_messages"))
            step.fill(input=[message for message in messages if RETRY_PROMPT not in str(message)] or None)
        if (result := fields.get("final_result")) is not None:
            step.output = {"role": "assistant", "content": result}


DIALECT = Dialect((), read, signs=(" pydantic-ai ",))
