"""Copilot CLI."""

import json
from collections.abc import Sequence
from pathlib import Path

from chat_completions import ChatCompletions
from interface import MODEL_URL
from script import Call, Json

WIRE = ChatCompletions()


def configure(home: Path, project: Path) -> None:
    path = home / ".copilot/config.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"trustedFolders": [str(project)]}))


def environment(home: Path) -> dict[str, str]:
    return {"COPILOT_OFFLINE": "true", "COPILOT_MODEL": "scripted", "COPILOT_PROVIDER_BASE_URL": f"{MODEL_URL}/v1"}


def command(prompt: str, arguments: Sequence[str]) -> list[str]:
    return ["copilot", "--allow-all", *arguments, "--prompt", prompt]


def shell_call(command: str) -> Call:
    return Call("bash", {"command": command, "description": "Run it"})


def mcp_call(tool: str, arguments: Json) -> Call:
    return Call(f"afterword-{tool}", arguments)
