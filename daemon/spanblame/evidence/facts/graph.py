"""How a run's steps bear on each other.

Who called whom, who wrote a call's arguments, who was shown its result, and where each value first appeared.
"""

from collections.abc import Iterator

from spanblame.evidence.facts.results import values_of
from spanblame.evidence.lazy import lazy
from spanblame.trace import ModelCall, RequestedCall, TraceNode, as_text

# Enough of a reply to find it again.
OPENING_LENGTH = 40


class Graph:
    def __init__(self, steps: list[TraceNode]) -> None:
        self.steps = steps
        self.by_id = {step.id: step for step in steps}
        self.models = [step for step in steps if step.kind == "reason"]
        self._positions = {step.id: position for position, step in enumerate(steps)}

    def position(self, step: TraceNode) -> int:
        return self._positions[step.id]

    def ancestors(self, step: TraceNode) -> Iterator[TraceNode]:
        """The steps that it ran inside, from the nearest out."""
        while (parent := self.by_id.get(step.parent_id or "")) and self.position(parent) < self.position(step):
            yield (step := parent)

    def author(self, step: TraceNode) -> TraceNode:
        """The model call that asked for the step, or else the step itself."""
        return self.by_id.get(step.author_id or "", step)

    def turn(self, step: TraceNode) -> int:
        """Calls that one reply asked for share a turn, and none of them can have known another's result."""
        return self.position(self.author(step))

    @staticmethod
    def requested_by(model: TraceNode) -> list[RequestedCall]:
        return model.model_call.requested if model.model_call else []

    def reader(self, step: TraceNode) -> TraceNode | None:
        """The model call that took up what the step gave: its own agent's next one, or else the next of any."""
        return self._readers[step.id]

    def source_of(self, call: TraceNode, value: str) -> TraceNode | None:
        """The earlier call in whose result one of this call's arguments first appeared."""
        source = self._first_appearances.get(value)
        return source if source and self.turn(source) < self.turn(call) else None

    @staticmethod
    def was_shown(reader: TraceNode, model: TraceNode) -> bool:
        """One model call read what another wrote."""
        opening, call = as_text(model.output)[:OPENING_LENGTH], reader.model_call or ModelCall()
        read = [call.system, *(message.text for message in call.messages or ())]
        return bool(opening) and any(opening in text for text in read if text)

    def path(self, step: TraceNode) -> list[TraceNode]:
        """The step, and the model calls that carried what it gave on to the outcome."""
        path = [step]
        while reader := self.reader(path[-1]):
            path.append(reader)
        return path

    @lazy
    def _first_appearances(self) -> dict[str, TraceNode]:
        calls = (step for step in reversed(self.steps) if step.kind in ("tool", "retrieve"))
        return {value: call for call in calls for value in values_of(call.output) - values_of(call.input)}

    @lazy
    def _readers(self) -> dict[str, TraceNode | None]:
        readers: dict[str, TraceNode | None] = {}
        next_of_agent: dict[str | None, TraceNode] = {}
        next_of_any = None
        for step in reversed(self.steps):
            readers[step.id] = next_of_any if step.routes_to else next_of_agent.get(step.agent, next_of_any)
            if step.kind == "reason":
                next_of_agent[step.agent] = next_of_any = step
        return readers
