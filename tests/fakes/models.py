"""A model server that speaks the OpenAI and the Anthropic protocol, and keeps its own bill."""

import json
import math
from dataclasses import dataclass, field

from fakes.service import json_answer
from support.web import Site

PRICE = {"input": 3, "output": 15}
HANG = object()
_PROMPT = ("system", "instructions", "messages", "input")


@dataclass
class Say:
    text: str | None = None
    tokens: int = 10  # That it would like to write.
    calls: list = field(default_factory=list)  # Of (tool, arguments).
    cost: float | None = None  # As OpenRouter reports it.
    upstream_cost: float | None = None  # Likewise, with the user's own key for the provider.


def call(tool, **arguments):
    return Say(calls=[(tool, arguments)])


def error(status, message="no", kind="error", **headers):
    return json_answer(status, {"error": {"type": kind, "code": kind, "message": message}}, headers)


class Models(Site):
    """`script` is used up one reply for each request; then `reply(body)` answers."""

    def __init__(self):
        super().__init__()
        self.script, self.bodies, self.bill = [], [], []
        self.reply = lambda body: "summary"
        self.bytes_per_token = 4
        self.key = "sk-fake-provider-key-0123456789"
        self.env = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": self.key}
        for name in ("OPENAI", "OPENROUTER", "OLLAMA"):
            self.env |= {f"{name}_BASE_URL": f"{self.url}/v1", f"{name}_API_KEY": self.key}

    @property
    def asked(self):
        return [body["model"] for body in self.bodies]

    def prompt(self, place=-1):
        """All the text of a request."""
        return "\n".join(_texts([self.bodies[place].get(key) for key in _PROMPT]))

    def tools(self, place=-1):
        return {tool.get("function", tool)["name"] for tool in self.bodies[place].get("tools", ())}

    def answer(self, request):
        shapes = {"messages": _anthropic, "chat/completions": _openai, "responses": _responses}
        if not (shape := shapes.get(request.path.partition("?")[0].removeprefix("/v1/"))):
            return error(404)
        if self.key not in str(request.headers):
            return error(401, "bad key", "authentication_error")
        self.bodies.append(body := json.loads(request.body))
        said = self.script.pop(0) if self.script else self.reply(body)
        if said is HANG:
            return self.stall()
        if isinstance(said, tuple):
            return said
        said = said if isinstance(said, Say) else Say(said)
        size = len((self.prompt(self.bodies.index(body)) + str(body.get("tools", ""))).encode())
        limit = body.get("max_tokens") or body.get("max_output_tokens") or math.inf
        read, written = math.ceil(size / self.bytes_per_token), min(said.tokens, limit)
        self.bill.append((read * PRICE["input"] + written * PRICE["output"]) / 1e6)
        reply = shape(said, f"call_{len(self.bodies)}", read, written)
        reply |= {"id": "reply", "model": body["model"]}
        return _streamed(reply) if body.get("stream") else json_answer(200, reply)


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each)
    elif isinstance(value, dict):
        yield from _texts([value.get("content"), value.get("text"), value.get("output")])


def _openai(said, call_id, read, written):
    functions = [{"name": name, "arguments": json.dumps(given)} for name, given in said.calls]
    calls = [
        {"id": f"{call_id}_{place}", "index": place, "type": "function", "function": function}
        for place, function in enumerate(functions)
    ]
    message = {"role": "assistant", "content": said.text, "tool_calls": calls or None}
    reason = "tool_calls" if calls else "length" if written < said.tokens else "stop"
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    choice = {"index": 0, "message": message, "finish_reason": reason}
    about = {"object": "chat.completion", "created": 1, "provider": "fake"}
    if said.upstream_cost:
        usage |= {"is_byok": True, "cost_details": {"upstream_inference_cost": said.upstream_cost}}
    return about | {"choices": [choice], "usage": usage | {"cost": said.cost}}


def _responses(said, call_id, read, written):
    output = [{"type": "reasoning", "id": f"rs_{call_id}", "summary": [], "encrypted_content": "?"}]
    for place, (name, given) in enumerate(said.calls):
        ids = {"id": f"fc_{call_id}_{place}", "call_id": f"{call_id}_{place}"}
        output.append(
            {"type": "function_call", "name": name, "arguments": json.dumps(given), **ids}
        )
    if said.text:
        content = [{"type": "output_text", "text": said.text, "annotations": []}]
        output.append(
            {"type": "message", "id": f"msg_{call_id}", "role": "assistant", "content": content}
        )
    usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
    ending = {"status": "completed"}
    if written < said.tokens:
        ending = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    return {"object": "response", "created_at": 1, "output": output, "usage": usage} | ending


def _streamed(reply):
    reply["choices"][0]["delta"] = reply["choices"][0].pop("message")
    events = f"data: {json.dumps(reply | {'object': 'chat.completion.chunk'})}\n\ndata: [DONE]\n\n"
    return 200, {"Content-Type": "text/event-stream"}, events.encode()


def _anthropic(said, call_id, read, written):
    content = [{"type": "text", "text": said.text}] if said.text else []
    for place, (name, given) in enumerate(said.calls):
        content.append(
            {"type": "tool_use", "id": f"{call_id}_{place}", "name": name, "input": given}
        )
    reason = "tool_use" if said.calls else "max_tokens" if written < said.tokens else "end_turn"
    usage = {"input_tokens": read, "output_tokens": written}
    about = {"type": "message", "role": "assistant"}
    return about | {"content": content, "stop_reason": reason, "usage": usage}
