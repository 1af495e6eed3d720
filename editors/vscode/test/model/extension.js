// A language model for `vscode.lm` that passes each request to the scripted model at MODEL_URL.

const vscode = require("vscode");

const model = {
  id: "scripted-1",
  name: "Scripted",
  family: "scripted",
  version: "1",
  maxInputTokens: 100_000,
  maxOutputTokens: 10_000,
  capabilities: { toolCalling: true },
};

const textOf = (parts) => parts.map((part) => part.value ?? "").join("");

function plain({ role, content }) {
  const results = content.filter((part) => part instanceof vscode.LanguageModelToolResultPart);
  return {
    role: vscode.LanguageModelChatMessageRole[role],
    content: textOf(content),
    calls: content.filter((part) => part instanceof vscode.LanguageModelToolCallPart),
    results: results.map(({ callId, content }) => ({ callId, text: textOf(content) })),
  };
}

exports.activate = () =>
  vscode.lm.registerLanguageModelChatProvider("scripted", {
    provideLanguageModelChatInformation: () => [model],
    provideTokenCount: async () => 500,
    async provideLanguageModelChatResponse(_model, messages, { tools = [] }, progress) {
      const body = JSON.stringify({
        messages: messages.map(plain),
        tools: tools.map((tool) => ({ function: tool })),
      });
      const response = await fetch(process.env.MODEL_URL, { method: "POST", body });
      if (!response.ok) throw vscode.LanguageModelError.NoPermissions("The user did not consent");
      const [{ id, function: called }] = (await response.json()).choices[0].message.tool_calls;
      const input = JSON.parse(called.arguments);
      progress.report(new vscode.LanguageModelToolCallPart(id, called.name, input));
    },
  });
