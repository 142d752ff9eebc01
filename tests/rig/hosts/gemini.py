"""Gemini CLI, and the API that it speaks."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from interface import MODEL_URL
from script import Call, Json, Message, Reply, Text


class GenerateContent:
    def messages(self, route: str, request: Json) -> Sequence[Message] | None:
        if not route.endswith(":streamGenerateContent"):
            return None
        return [
            Message(
                "assistant" if content["role"] == "model" else "user",
                "\n".join(part.get("text", "") for part in content["parts"]),
            )
            for content in request["contents"]
        ]

    def events(self, request: Json, reply: Reply) -> Iterable[str]:
        parts = [
            {"text": block.text}
            if isinstance(block, Text)
            else {"functionCall": {"name": block.tool, "args": block.arguments}}
            for block in reply
        ]
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
        yield "data: " + json.dumps({"candidates": [candidate], "usageMetadata": usage})


WIRE = GenerateContent()


def configure(home: Path, project: Path) -> None:
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }
    path = home / ".gemini/settings.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings, indent=2))


def environment(home: Path) -> dict[str, str]:
    return {"GOOGLE_GEMINI_BASE_URL": MODEL_URL, "GEMINI_API_KEY": "none", "GEMINI_CLI_TRUST_WORKSPACE": "true"}


def command(prompt: str, arguments: Sequence[str]) -> list[str]:
    return ["gemini", "--model", "gemini-2.5-pro", "--yolo", *arguments, "--prompt", prompt]


def shell_call(command: str) -> Call:
    return Call("run_shell_command", {"command": command})


def mcp_call(tool: str, arguments: Json) -> Call:
    # The client offers the model this argument on every tool, and passes it on.
    return Call(f"mcp_afterword_{tool}", {**arguments, "wait_for_previous": True})
