// Provider `editor`: answers Chat Completions requests with the editor's own language models.

import * as vscode from "vscode";
import { statusOf } from "./chat-status.ts";
import type { ChatMessage, ChatReply, ChatRequest, ToolCall } from "./protocol.ts";
import { causeOf } from "./words.ts";

const Message = vscode.LanguageModelChatMessage;
const JUSTIFICATION = "sidelong sends your branch's changes to this model to review them.";

export class ChatRelay implements vscode.Disposable {
  private readonly running = new Map<number, vscode.CancellationTokenSource>();

  /** Never rejects: the server reads the cause from the reply. */
  async answer(request: ChatRequest): Promise<ChatReply> {
    const source = new vscode.CancellationTokenSource();
    this.running.set(request.id, source);
    // VS Code does not pass a cancellation on to a model that has begun, so do not wait for it.
    const cancelled = new Promise<never>((_, reject) => {
      source.token.onCancellationRequested(() => reject(new Error("The request was cancelled")));
    });
    try {
      const reply = modelNamed(request.model).then((model) => ask(model, request, source.token));
      return await Promise.race([reply, cancelled]);
    } catch (error) {
      return { error: { message: causeOf(error), code: statusOf(error) } };
    } finally {
      this.running.delete(request.id);
      source.dispose();
    }
  }

  cancel(id: number): void {
    this.running.get(id)?.cancel();
  }

  dispose(): void {
    for (const source of this.running.values()) source.cancel();
  }
}

async function modelNamed(name: string): Promise<vscode.LanguageModelChat> {
  const all = await vscode.lm.selectChatModels();
  const model = all.find((it) => ["default", it.id, it.family, it.name].includes(name));
  if (model) return model;
  throw vscode.LanguageModelError.NotFound(
    all.length === 0
      ? "VS Code has no language model. Sign in to one, or choose another provider"
      : `VS Code has no model named ${name}. It has ${all.map((it) => it.id).join(", ")}`,
  );
}

async function ask(
  model: vscode.LanguageModelChat,
  request: ChatRequest,
  token: vscode.CancellationToken,
): Promise<ChatReply> {
  const tools = request.tools?.map(({ function: { name, description = "", parameters } }) => ({
    name,
    description,
    inputSchema: parameters,
  }));
  const options = { justification: JUSTIFICATION, tools };
  const response = await model.sendRequest(messagesOf(request), options, token);
  let content = "";
  const calls: ToolCall[] = [];
  for await (const part of response.stream) {
    if (token.isCancellationRequested) throw new vscode.CancellationError();
    if (part instanceof vscode.LanguageModelTextPart) content += part.value;
    if (part instanceof vscode.LanguageModelToolCallPart) {
      const called = { name: part.name, arguments: JSON.stringify(part.input) };
      calls.push({ id: part.callId, type: "function", function: called });
    }
  }
  // The editor reports no usage, and the daily budget needs one.
  const tokensIn = async (value: unknown) => {
    const text = JSON.stringify(value);
    return model.countTokens(text, token).then(undefined, () => Math.ceil(text.length / 4));
  };
  const message = { role: "assistant", content, tool_calls: calls } as const;
  return {
    choices: [{ finish_reason: calls.length > 0 ? "tool_calls" : "stop", message }],
    usage: {
      prompt_tokens: await tokensIn([request.messages, tools]),
      completion_tokens: await tokensIn(message),
    },
  };
}

/** The editor has neither a system role nor structured output, so both become user messages. */
function messagesOf(request: ChatRequest): vscode.LanguageModelChatMessage[] {
  const messages = request.messages.map(messageOf);
  const schema = request.response_format?.json_schema?.schema;
  if (!schema) return messages;
  return [...messages, Message.User(`Answer with JSON of this schema: ${JSON.stringify(schema)}`)];
}

function messageOf(message: ChatMessage): vscode.LanguageModelChatMessage {
  const { role, content, tool_calls: calls = [], tool_call_id: id = "" } = message;
  const said = Array.isArray(content) ? content.map((it) => it.text).join("") : (content ?? "");
  const text = new vscode.LanguageModelTextPart(said);
  if (role === "tool") return Message.User([new vscode.LanguageModelToolResultPart(id, [text])]);
  if (role !== "assistant") return Message.User([text]);
  const parts = calls.map(({ id, function: called }) => {
    const input = JSON.parse(called.arguments) as object;
    return new vscode.LanguageModelToolCallPart(id, called.name, input);
  });
  return Message.Assistant(said ? [text, ...parts] : parts);
}
