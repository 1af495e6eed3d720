"""A scripted model that streams in each vendor's format, signs its reasoning and wants it back."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from support import DIVISION

Body = dict[str, Any]

THOUGHT = ("Let me ", "look.")
SIGNATURE = "c2lnbmVkLWJ5LXRoZS12ZW5kb3I="
REVIEW = {"summary": "s", "findings": [DIVISION | {"line": 4, "edits": [], "evidence": []}]}


@dataclass
class Call:
    id: str
    name: str
    arguments: Body

    def halves(self) -> list[str]:
        text = json.dumps(self.arguments)
        return [text[:9], text[9:]]


def typed_events(events: list[Body]) -> str:
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def data_events(events: list[Body]) -> str:
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


def anthropic(call: Call) -> str:
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": []}
    usage = {"input_tokens": 100, "output_tokens": 1}
    thinking: list[Body] = [{"type": "thinking_delta", "thinking": piece} for piece in THOUGHT]
    thinking.append({"type": "signature_delta", "signature": SIGNATURE})
    arguments = [{"type": "input_json_delta", "partial_json": half} for half in call.halves()]
    blocks: list[tuple[Body, list[Body]]] = [
        ({"type": "thinking", "thinking": "", "signature": ""}, thinking),
        ({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, arguments),
    ]
    events: list[Body] = [{"type": "message_start", "message": message | {"usage": usage}}]
    for index, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    stop = {"stop_reason": "tool_use", "stop_sequence": None}
    events.append({"type": "message_delta", "delta": stop, "usage": {"output_tokens": 10}})
    return typed_events([*events, {"type": "message_stop"}])


def chat(call: Call) -> str:
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    start = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": ""}}
    pieces: list[Body] = [start, *({"function": {"arguments": half}} for half in call.halves())]
    choices: list[Body] = [
        {"delta": {"role": "assistant", "tool_calls": [piece | {"index": 0}]}} for piece in pieces
    ]
    choices.append({"delta": {}, "finish_reason": "tool_calls"})
    events = [head | {"choices": [choice | {"index": 0}]} for choice in choices]
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return data_events([*events, head | {"choices": [], "usage": usage}]) + "data: [DONE]\n\n"


def responses(call: Call) -> str:
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "output": []}
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}
    begun = {"type": "function_call", "id": "fc_1", "call_id": call.id, "name": call.name}
    whole = begun | {"arguments": json.dumps(call.arguments), "status": "completed"}
    piece = {"type": "response.function_call_arguments.delta", "item_id": "fc_1", "output_index": 1}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    done = head | {"status": "completed", "output": [thought, whole], "usage": usage}
    added, item_done = "response.output_item.added", "response.output_item.done"
    events: list[Body] = [
        {"type": "response.created", "response": head | {"status": "in_progress"}},
        {"type": added, "output_index": 0, "item": thought},
        {"type": item_done, "output_index": 0, "item": thought},
        {"type": added, "output_index": 1, "item": begun | {"arguments": ""}},
        *(piece | {"delta": half} for half in call.halves()),
        {"type": item_done, "output_index": 1, "item": whole},
        {"type": "response.completed", "response": done},
    ]
    return typed_events([event | {"sequence_number": n} for n, event in enumerate(events)])


def gemini(call: Call) -> str:
    part = {"functionCall": {"name": call.name, "args": call.arguments}}
    content = {"role": "model", "parts": [part | {"thoughtSignature": SIGNATURE}]}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    candidate = {"content": content, "finishReason": "STOP", "index": 0}
    return data_events([{"candidates": [candidate], "usageMetadata": usage}])


def ollama(call: Call) -> str:
    calls = [{"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}]
    message = {"role": "assistant", "content": ""}
    head = {"model": "m", "created_at": "2026-01-01T00:00:00Z"}
    end = {"done": True, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 10}
    lines = [
        head | {"message": message | {"tool_calls": calls}, "done": False},
        head | {"message": message} | end,
    ]
    return "".join(f"{json.dumps(line)}\n" for line in lines)


ROUTES: dict[str, Callable[[Call], str]] = {
    "/messages": anthropic,
    "/chat/completions": chat,
    "/responses": responses,
    ":streamGenerateContent": gemini,
    "/api/chat": ollama,
}


@dataclass
class Vendor:
    """Reads a file at each turn, and reports once it is reminded to."""

    # The name of the format, and the body.
    requests: list[tuple[str, Body]] = field(default_factory=list)

    def reply(self, path: str, text: str) -> str | None:
        for route, stream in ROUTES.items():
            if path.split("?")[0].endswith(route):
                self.requests.append((stream.__name__, json.loads(text)))
                number = len(self.requests)
                if "limit on tool calls" in text:
                    return stream(Call(f"call_{number}", "submit_review", REVIEW))
                lines = {"path": "stats.py", "start_line": 1, "end_line": 4 + number}
                return stream(Call(f"call_{number}", "read_file", lines))
        return None

    def start(self) -> str:
        vendor = self

        class Handler(BaseHTTPRequestHandler):
            def log_message(self, *_: Any) -> None:
                pass

            def do_POST(self) -> None:
                text = self.rfile.read(int(self.headers["content-length"])).decode()
                reply = vendor.reply(self.path, text)
                self.send_response(404 if reply is None else 200)
                self.send_header("content-type", "text/event-stream")
                self.end_headers()
                self.wfile.write((reply or "").encode())

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"
