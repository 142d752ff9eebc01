"""OpenAI's Chat Completions API, streamed."""

import json
import secrets
import time
from collections.abc import Iterable, Sequence

from script import Call, Json, Message, Reply, Text


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text", "") for part in content)


class ChatCompletions:
    def messages(self, route: str, request: Json) -> Sequence[Message] | None:
        if not route.endswith("/chat/completions"):
            return None
        # A request without tools is the client's own, such as for a title, and must not use up a script.
        if not request.get("tools"):
            return []
        spoken = (message for message in request["messages"] if message["role"] in ("user", "assistant"))
        return [Message(message["role"], text_of(message)) for message in spoken]

    def events(self, request: Json, reply: Reply) -> Iterable[str]:
        envelope = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "object": "chat.completion.chunk",
            "created": int(time.time()),
            "model": request["model"],
        }

        def chunk(delta: Json, finish_reason: str | None = None, **more: Json) -> str:
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
            return "data: " + json.dumps({**envelope, "choices": [choice], **more})

        yield chunk({"role": "assistant"})
        for block in reply:
            if isinstance(block, Text):
                yield chunk({"content": block.text})
        calls = [block for block in reply if isinstance(block, Call)]
        for index, call in enumerate(calls):
            function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
            call_id = f"call_{secrets.token_hex(12)}"
            yield chunk({"tool_calls": [{"index": index, "id": call_id, "type": "function", "function": function}]})
        usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
        yield chunk({}, "tool_calls" if calls else "stop", usage=usage)
        yield "data: [DONE]"
