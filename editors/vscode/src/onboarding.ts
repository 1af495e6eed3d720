// Choosing a provider and giving its key.

import { setTimeout } from "node:timers/promises";
import * as vscode from "vscode";
import type { Commands } from "./commands.ts";
import type { Server } from "./server.ts";

const PROVIDERS = [
  { label: "editor", detail: "VS Code's own language models, such as Copilot's. No key." },
  { label: "anthropic", detail: "Sends your changes to Anthropic.", takesKey: true },
  { label: "openai", detail: "Sends your changes to OpenAI.", takesKey: true },
  { label: "gemini", detail: "Sends your changes to Google.", takesKey: true },
  { label: "ollama", detail: "A model that Ollama runs on this machine.", asksModel: true },
  {
    label: "openai-compatible",
    detail: "Sends your changes to an address that you give, such as llama.cpp's or OpenRouter's.",
    takesKey: true,
    asksModel: true,
    asksAddress: true,
  },
  { label: "claude-code", detail: "Runs Claude Code, with its own sign-in." },
  { label: "codex", detail: "Runs Codex, with its own sign-in." },
  { label: "gemini-cli", detail: "Runs Gemini CLI, with its own sign-in." },
  { label: "none", detail: "Only the built-in checks. Nothing leaves this machine." },
];

function ask(title: string, options: vscode.InputBoxOptions = {}) {
  const box = vscode.window.showInputBox({ title, ignoreFocusOut: true, ...options });
  return box.then((text) => text?.trim());
}

async function chooseModel(): Promise<string | undefined> {
  const models = await vscode.lm.selectChatModels();
  if (models.length === 0) throw new Error("VS Code has no language model. Sign in to one first");
  const items = models.map(({ name, vendor, id }) => ({ label: name, description: vendor, id }));
  return (await vscode.window.showQuickPick(items, { title: "Which model reviews?" }))?.id;
}

/** VS Code shows its own walkthrough, and keeps that title, until it has loaded ours. */
async function openWalkthrough(id: string): Promise<void> {
  const open = () => vscode.commands.executeCommand("workbench.action.openWalkthrough", id);
  const { tabGroups } = vscode.window;
  await open();
  for (let tries = 0; tries < 5; tries++) {
    await setTimeout(1000);
    const tab = tabGroups.activeTabGroup.activeTab;
    const isItsOwn = tab && !tab.input && tab.label.includes("VS Code");
    if (isItsOwn) await tabGroups.close(tab);
    // The wrong title can show only once ours has been asked for again.
    else if (tries > 0 || tab?.input) return;
    await open();
  }
}

export function onboardingCommands(context: vscode.ExtensionContext, server: Server): Commands {
  const setKey = async () => {
    const prompt = "Kept in VS Code's secret storage. Leave it empty if the environment has it.";
    const key = await ask("The provider's API key", { prompt, password: true });
    if (key) await context.secrets.store(server.secretName, key);
  };
  return {
    setKey,
    clearKey: () => context.secrets.delete(server.secretName),
    async chooseProvider() {
      const provider = await vscode.window.showQuickPick(PROVIDERS, { title: "Who reviews?" });
      if (!provider) return;
      const placeHolder = "http://localhost:8080/v1";
      const baseUrl = provider.asksAddress ? await ask("Its address", { placeHolder }) : "";
      if (baseUrl === undefined) return;
      let model = provider.asksModel ? await ask("The model's name") : "";
      if (provider.label === "editor") model = await chooseModel();
      if (model === undefined) return;
      // The settings are written one by one, and no mix of old and new may start a review.
      const steps = [
        ["provider", "none"],
        ["baseUrl", baseUrl],
        ["model", model],
        ["provider", provider.label],
      ] as const;
      for (const [key, value] of steps) {
        await vscode.workspace.getConfiguration("sidelong").update(key, value || undefined, true);
      }
      if (provider.takesKey) await setKey();
    },
    getStarted: () => openWalkthrough(`${context.extension.id}#start`),
  };
}
