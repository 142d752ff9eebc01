"""Codex CLI. Its default model calls every tool from JavaScript, inside one `exec` call."""

import json
from collections.abc import Sequence
from pathlib import Path

from interface import MODEL_URL
from responses import Responses
from script import Call, Json

WIRE = Responses()

SETTINGS = f"""\
model_provider = "mock"
approval_policy = "never"
# Its own sandbox cannot start inside the driver's namespace.
sandbox_mode = "danger-full-access"

[model_providers.mock]
name = "mock"
base_url = "{MODEL_URL}/v1"
wire_api = "responses"
"""


def configure(home: Path, project: Path) -> None:
    path = home / ".codex/config.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(SETTINGS)


def environment(home: Path) -> dict[str, str]:
    return {}


def command(prompt: str, arguments: Sequence[str]) -> list[str]:
    return ["codex", "exec", *arguments, prompt]


def from_javascript(tool: str, arguments: Json) -> Call:
    return Call("exec", {"input": f"text(await tools.{tool}({json.dumps(arguments)}))"})


def shell_call(command: str) -> Call:
    return from_javascript("exec_command", {"cmd": command})


def mcp_call(tool: str, arguments: Json) -> Call:
    return from_javascript(f"mcp__afterword__{tool}", arguments)
