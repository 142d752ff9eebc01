"""What the scripted model says, whichever API it says it through.

A script is {"when": TEXT, "replies": [REPLY, ...]}. The model finds the newest user text that holds
some script's TEXT, counts its own replies since, and gives the next one. It keeps no state, so
sub-agents and resumed sessions just work. With no match, or no reply left, it says "OK."

A reply is a list of blocks: {"text": TEXT}, {"shell": COMMAND}, {"mcp": TOOL, "input": {...}} for one
of afterword's tools, or {"tool": NAME, "input": {...}} for one of the host's own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Json


Reply = Sequence[Text | Call]


@dataclass(frozen=True)
class Script:
    when: str
    replies: Sequence[Reply]


@dataclass(frozen=True)
class Message:
    """A message of a request. Tool results are not messages, and one reply is one message."""

    role: Literal["user", "assistant"]
    text: str = ""


FALLBACK: Reply = (Text("OK."),)


def choose_reply(scripts: Sequence[Script], messages: Sequence[Message]) -> Reply:
    replies_since = 0
    for message in reversed(messages):
        if message.role == "assistant":
            replies_since += 1
            continue
        for script in scripts:
            if script.when in message.text:
                return script.replies[replies_since] if replies_since < len(script.replies) else FALLBACK
    return FALLBACK
