"""Entries as they wait in the spool's outbox."""

from msgspec import Struct, json

from spanblame.engine.entries.entry import Entry


class Message(Struct):
    at: float
    entries: list[Entry]


encode = json.Encoder().encode
# Raises ValueError.
decode = json.Decoder(Message).decode
