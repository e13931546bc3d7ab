"""Entries as they wait in the spool's outbox."""

from base64 import urlsafe_b64decode

from msgspec import Struct, ValidationError, convert, json

from spanblame.engine.entries.entry import Entry


class Message(Struct):
    at: float
    entries: list[Entry]


encode = json.Encoder().encode


def decode(body: bytes) -> Message:
    try:
        return json.decode(body, type=Message)
    except ValidationError:
        message = json.decode(body)
    # The first spools with an outbox held the stored copies in URL-safe base64.
    for entry in message["entries"]:
        for holder, key in ((entry.get("failure"), "body"), (entry, "example")):
            if holder and holder.get(key):
                holder[key] = urlsafe_b64decode(holder[key])
    return convert(message, Message)
