// The state, the open findings and today's spend.

import * as vscode from "vscode";
import type { Server } from "./server.ts";
import { statusText } from "./words.ts";

export function showStatus(server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  item.name = "sidelong";
  item.command = "sidelong.review.focus";
  const draw = () => {
    const { status, fault } = server;
    const waiting = fault ? "$(error) sidelong: not running" : "$(sync~spin) sidelong";
    item.text = status ? statusText(status) : waiting;
    item.tooltip = fault ?? status?.message ?? "Starting";
    const isWrong = fault !== undefined || status?.state === "failed";
    const warning = new vscode.ThemeColor("statusBarItem.warningBackground");
    item.backgroundColor = isWrong ? warning : undefined;
    void vscode.commands.executeCommand("setContext", "sidelong.state", stateOf(server));
  };
  draw();
  item.show();
  return vscode.Disposable.from(item, server.onDidChangeStatus(draw));
}

function stateOf({ status, fault }: Server): string {
  if (fault) return "stopped";
  return status?.state === "idle" && status.pending > 0 ? "pending" : (status?.state ?? "starting");
}
