"""A model that streams in the three protocols that other agents' programs speak."""

import json
from dataclasses import dataclass

from fakes.service import json_answer, path_of
from support.web import Site

# The tokens of each reply. The protocols differ in whether "input" includes the cached ones.
FRESH, CACHED, WRITTEN = 100, 40, 10


@dataclass
class Turn:
    text: str = ""
    tool: str = ""
    arguments: dict | None = None
    is_cut: bool = False  # By the limit on a reply's length.


def refusal(status, message, kind="invalid_request_error"):
    error = {"type": kind, "code": kind, "message": message}
    return json_answer(status, {"type": "error", "error": error})


class StreamingModel(Site):
    """Each request uses up one entry of `script`, and the last entry is repeated."""

    key = "sk-fake-streaming-key-0123456789"

    def __init__(self):
        super().__init__()
        self.script, self.bodies = ["news"], []

    @property
    def heard(self):
        return json.dumps(self.bodies, ensure_ascii=False)

    @property
    def tools(self):
        """Those of the first request."""
        offered = [tool.get("function", tool) for tool in self.bodies[0].get("tools", ())]
        return {tool.get("name") or tool["type"] for tool in offered}

    def answer(self, request):
        if not (protocol := _PROTOCOLS.get(path_of(request))) or request.method != "POST":
            return super().answer(request)
        if self.key not in str(request.headers):
            return refusal(401, "bad key", "authentication_error")
        self.bodies.append(body := json.loads(request.body))
        turn = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        if callable(turn):
            return turn(request)
        if isinstance(turn, tuple):
            return turn
        turn = Turn(turn) if isinstance(turn, str) else turn
        stream = "".join(protocol(turn, body["model"], len(self.bodies)))
        return 200, {"Content-Type": "text/event-stream"}, stream.encode()


def _event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def _messages(turn, model, serial):
    usage = {"input_tokens": FRESH, "cache_read_input_tokens": CACHED, "output_tokens": 0}
    message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": model}
    yield _event("message_start", message=message | {"content": [], "usage": usage})
    blocks = []
    if turn.text:
        blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": turn.text}))
    if turn.tool:
        call = {"type": "tool_use", "id": f"call_{serial}", "name": turn.tool, "input": {}}
        given = {"type": "input_json_delta", "partial_json": json.dumps(turn.arguments)}
        blocks.append((call, given))
    for index, (block, delta) in enumerate(blocks):
        yield _event("content_block_start", index=index, content_block=block)
        yield _event("content_block_delta", index=index, delta=delta)
        yield _event("content_block_stop", index=index)
    reason = "max_tokens" if turn.is_cut else "tool_use" if turn.tool else "end_turn"
    yield _event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": WRITTEN})
    yield _event("message_stop")


def _responses(turn, model, serial):
    response = {"id": f"resp_{serial}", "object": "response", "model": model, "output": []}
    yield _event("response.created", response=response | {"status": "in_progress"})
    items = []
    if turn.text:
        content = [{"type": "output_text", "text": turn.text, "annotations": []}]
        items.append({"type": "message", "role": "assistant", "content": content})
    if turn.tool:
        call = {"type": "function_call", "call_id": f"call_{serial}", "name": turn.tool}
        items.append(call | {"arguments": json.dumps(turn.arguments)})
    for index, item in enumerate(items):
        item |= {"id": f"item_{serial}_{index}", "status": "completed"}
        yield _event("response.output_item.added", output_index=index, item=item)
        yield _event("response.output_item.done", output_index=index, item=item)
    usage = {"input_tokens": FRESH + CACHED, "input_tokens_details": {"cached_tokens": CACHED}}
    usage |= {"output_tokens": WRITTEN, "total_tokens": FRESH + CACHED + WRITTEN}
    response |= {"status": "completed", "output": items, "usage": usage}
    yield _event("response.completed", response=response)


def _chat(turn, model, serial):
    delta = {"role": "assistant", "content": turn.text}
    if turn.tool:
        function = {"name": turn.tool, "arguments": json.dumps(turn.arguments)}
        call = {"index": 0, "id": f"call_{serial}", "type": "function", "function": function}
        delta["tool_calls"] = [call]
    reason = "length" if turn.is_cut else "tool_calls" if turn.tool else "stop"
    usage = {"prompt_tokens": FRESH + CACHED, "prompt_tokens_details": {"cached_tokens": CACHED}}
    usage |= {"completion_tokens": WRITTEN, "total_tokens": FRESH + CACHED + WRITTEN}
    about = {"id": f"chat_{serial}", "object": "chat.completion.chunk", "model": model}
    for chunk in (
        {"choices": [{"index": 0, "delta": delta}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
    ):
        yield f"data: {json.dumps(about | chunk)}\n\n"
    yield "data: [DONE]\n\n"


_PROTOCOLS = {"/v1/messages": _messages, "/v1/responses": _responses, "/v1/chat/completions": _chat}
