"""Lists the commands, and turns a user's mistake into one line and exit code 2."""

import gc
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from spanblame.cli.streams import open_streams
from spanblame.trace import InputError
from spanblame.trace.report import printable

# Each is a function, or a family of them, in the module of its name. Only the one that is run is imported.
COMMANDS = {
    "Run": {
        "serve": "Run the daemon: receive OTLP, mark culprits, forward.",
        "mcp": "Serve diagnoses and incidents to an editor or agent, over MCP.",
        "demo": "Watch the daemon diagnose a sample agent. Needs no key.",
    },
    "Incidents": {
        "incidents": "List the ledger's incidents, the most frequent first.",
        "show": "Print one diagnosis from the ledger.",
        "spend": "Show what model calls cost, rules saved and failed runs wasted.",
        "ui": "Serve the pages and the API from a ledger, with no daemon.",
        "ledger": "Delete from the ledger, or export its feedback.",
    },
    "Saved traces": {
        "diagnose": "Name the culprit in each failed trace.",
        "inspect": "Print the steps that were rebuilt from each trace.",
        "fetch": "Download traces from a tracing backend, as JSON lines.",
        "send": "Replay saved traces to an OTLP endpoint.",
        "dataset": "Write blamed prompts and their failing inputs, for an optimiser.",
        "eval": "Measure accuracy on labelled traces.",
    },
    "Set up": {
        "doctor": "Say what your instrumentation shows, and how to see more.",
        "detectors": "List the detectors, or explain one.",
        "config": "Check or print the settings.",
    },
    "Learning": {
        "history": "Seed what is normal from past traces, or accept a change.",
        "proposals": "Review what the daemon proposes to learn.",
        "rules": "See and undo what it has learned.",
    },
}
SUMMARIES = {name: summary for group in COMMANDS.values() for name, summary in group.items()}
ELSEWHERE = {"eval": ("eval", "eval_"), "rules": ("proposals", "rules")}


def _hide_types(command: Any) -> None:
    """Typer prints each argument's Python type in the help, and has no setting against it."""
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            parameter.display_type_rich = lambda ctx: None
    for member in getattr(command, "commands", {}).values():
        _hide_types(member)


class _Commands(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        summary, (module, member) = SUMMARIES[name], ELSEWHERE.get(name, (name, name))
        found = getattr(import_module(f"spanblame.cli.commands.{module}"), member)
        holder = typer.Typer(rich_markup_mode=None)
        if isinstance(found, typer.Typer):
            holder.add_typer(found, name=name, help=summary)
        else:
            holder.command(name, help=summary)(found)
        command = typer.main.get_group(holder).commands[name]
        _hide_types(command)
        return command

    def __iter__(self) -> Iterator[str]:
        return iter(SUMMARIES)

    def __len__(self) -> int:
        return len(SUMMARIES)


class _Grouped(TyperGroup):
    """Lists the commands under headings, without Typer's boxes, which cut words at 80 columns."""

    def __init__(self, **options: Any) -> None:
        options["commands"] = _Commands()
        super().__init__(**options)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, group in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(9), summary) for name, summary in group.items()])


app = typer.Typer(
    cls=_Grouped,
    rich_markup_mode=None,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"spanblame {version('spanblame')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Names the span to blame when an LLM agent fails."""


def main() -> None:
    open_streams()
    # Imports and saved traces make many objects and few cycles.
    gc.set_threshold(10_000)
    try:
        app(prog_name="spanblame")
    except InputError as error:
        print(f"spanblame: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
