// How a finding shows, in the view and in its thread.

import * as vscode from "vscode";
import type { Finding } from "./protocol.ts";

export function rangeOf({ range }: Finding): vscode.Range | undefined {
  if (!range) return undefined;
  const { start, end } = range;
  return new vscode.Range(start.line, start.character, end.line, end.character);
}

/** A model wrote it, so it is untrusted: no command links and no HTML. */
export function bodyOf(finding: Finding): vscode.MarkdownString {
  return new vscode.MarkdownString(finding.markdown);
}

export function canRestore({ state }: Finding): boolean {
  return state === "dismissed" || state === "suppressed";
}

/** What the menus in package.json match on. */
export function contextOf(finding: Finding): string {
  if (finding.state === "open") return finding.hasFix ? "open fixable" : "open";
  return canRestore(finding) ? "restorable" : "closed";
}
