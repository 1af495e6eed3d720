"""Checks request bodies against the types of the vendors' own SDKs.

Usage: sdk_types.py FORMAT < bodies.json. It prints one line for each fault.
"""

import json
import sys
from collections.abc import Callable
from typing import Any

import jsonschema
import pydantic
from pydantic.json_schema import GenerateJsonSchema

Body = dict[str, Any]
Check = Callable[[Body], object]


class OnlyJson(GenerateJsonSchema):
    """The SDKs also take files and paths, which no JSON body holds."""

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Body:
        return {"not": {}}


def closed(parameters: Any) -> Check:
    """A check that also refuses unknown fields, which Pydantic passes over in a TypedDict."""
    config = pydantic.ConfigDict(arbitrary_types_allowed=True)
    schema = pydantic.TypeAdapter(list[parameters], config=config).json_schema(
        schema_generator=OnlyJson
    )
    for definition in schema["$defs"].values():
        if "properties" in definition and not definition["title"].startswith("InputSchema"):
            definition["additionalProperties"] = False
    validator = jsonschema.Draft202012Validator(schema)
    return lambda body: validator.validate([body])


def anthropic() -> Check:
    from anthropic.types.message_create_params import MessageCreateParamsStreaming

    return closed(MessageCreateParamsStreaming)


def chat() -> Check:
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

    return closed(CompletionCreateParamsStreaming)


def responses() -> Check:
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    return closed(ResponseCreateParamsStreaming)


def gemini() -> Check:
    from google.genai import types

    class Request(pydantic.BaseModel, extra="forbid"):
        contents: list[types.Content]
        systemInstruction: types.Content
        tools: list[types.Tool] | None = None
        generationConfig: types.GenerateContentConfig

    return lambda body: Request.model_validate_json(json.dumps(body))


def ollama() -> Check:
    from ollama._types import ChatRequest

    def check(body: Body) -> None:
        # The server's Go type has these two; the Python one does not.
        known = {name: value for name, value in body.items() if name not in ("truncate", "shift")}
        ChatRequest.model_validate(known)
        if unknown := known.keys() - ChatRequest.model_fields.keys():
            raise ValueError(f"unknown fields {unknown}")

    return check


def main() -> None:
    checks = {make.__name__: make for make in (anthropic, chat, responses, gemini, ollama)}
    check = checks[sys.argv[1]]()
    for number, body in enumerate(json.load(sys.stdin)):
        try:
            check(body)
        except (jsonschema.ValidationError, ValueError) as error:
            print(number, " ".join(str(error).split())[:600])


if __name__ == "__main__":
    main()
