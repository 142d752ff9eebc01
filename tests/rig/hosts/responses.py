"""OpenAI's Responses API, streamed."""

import json
import secrets
from collections.abc import Iterable, Sequence

from script import Json, Message, Reply, Text

CALLS = ("function_call", "custom_tool_call")


def text_of(item: Json) -> str:
    return "\n".join(part.get("text", "") for part in item.get("content") or [])


def output_items(reply: Reply) -> Iterable[Json]:
    """A call named NAMESPACE.TOOL is in that namespace. One whose only argument is `input` is free-form."""
    for block in reply:
        unique = secrets.token_hex(12)
        if isinstance(block, Text):
            content = [{"type": "output_text", "text": block.text}]
            yield {"type": "message", "id": f"msg_{unique}", "role": "assistant", "content": content}
            continue
        namespace, _, name = block.tool.rpartition(".")
        call = {"call_id": f"call_{unique}", "name": name, **({"namespace": namespace} if namespace else {})}
        if list(block.arguments) == ["input"]:
            yield {"type": "custom_tool_call", **call, "input": block.arguments["input"]}
        else:
            yield {"type": "function_call", **call, "arguments": json.dumps(block.arguments)}


class Responses:
    def messages(self, route: str, request: Json) -> Sequence[Message] | None:
        if not route.endswith("/responses"):
            return None
        messages: list[Message] = []
        in_reply = False
        for item in request["input"]:
            # The items of one reply follow each other.
            is_models = item.get("role") == "assistant" or item.get("type") in CALLS
            if is_models and not in_reply:
                messages.append(Message("assistant"))
            elif item.get("role") == "user" or item.get("type") == "agent_message":
                messages.append(Message("user", text_of(item)))
            in_reply = is_models
        return messages

    def events(self, request: Json, reply: Reply) -> Iterable[str]:
        def event(kind: str, **fields: Json) -> str:
            return f"event: {kind}\ndata: " + json.dumps({"type": kind, **fields})

        response = {"id": f"resp_{secrets.token_hex(12)}"}
        yield event("response.created", response=response)
        for item in output_items(reply):
            yield event("response.output_item.done", item=item)
        usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
        yield event("response.completed", response={**response, "usage": usage})
