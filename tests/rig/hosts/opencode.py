"""OpenCode."""

import json
from collections.abc import Sequence
from pathlib import Path

from chat_completions import ChatCompletions
from interface import MODEL_URL
from script import Call, Json

WIRE = ChatCompletions()


def configure(home: Path, project: Path) -> None:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "models": {"scripted": {}},
        "options": {"baseURL": f"{MODEL_URL}/v1", "apiKey": "none"},
    }
    settings = {"model": "mock/scripted", "provider": {"mock": provider}, "autoupdate": False}
    path = home / ".config/opencode/opencode.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings, indent=2))


def environment(home: Path) -> dict[str, str]:
    # Given any plugin, the client first tries for over a minute to fetch its plugin library from npm.
    return {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}


def command(prompt: str, arguments: Sequence[str]) -> list[str]:
    return ["opencode", "run", *arguments, prompt]


def shell_call(command: str) -> Call:
    return Call("bash", {"command": command, "description": "Run it"})


def mcp_call(tool: str, arguments: Json) -> Call:
    return Call(f"afterword_{tool}", arguments)
