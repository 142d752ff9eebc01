"""What the driver needs of a host. A host is a module in this folder, named as `--host` names it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

from script import Call, Json, Message, Reply

# Each run has a network of its own, so the port is always free and a configuration stays valid.
MODEL_PORT = 8917
MODEL_URL = f"http://127.0.0.1:{MODEL_PORT}"


class Wire(Protocol):
    """A model provider's API."""

    def messages(self, route: str, request: Json) -> Sequence[Message] | None:
        """The conversation in a POST to this route, or None to answer 404."""

    def events(self, request: Json, reply: Reply) -> Iterable[str]:
        """The reply as server-sent events, each without its closing blank line."""


class Host(Protocol):
    @property
    def WIRE(self) -> Wire: ...

    def configure(self, home: Path, project: Path) -> None:
        """Writes the settings that point the client at MODEL_URL. It runs once, before `install`."""

    def environment(self, home: Path) -> dict[str, str]: ...

    def command(self, prompt: str, arguments: Sequence[str]) -> list[str]:
        """The command line that answers one prompt and exits. It starts with the bare name of the client."""

    def shell_call(self, command: str) -> Call: ...

    def mcp_call(self, tool: str, arguments: Json) -> Call:
        """A call of one of afterword's tools."""
