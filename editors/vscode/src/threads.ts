// Each open finding as a comment thread. Threads start collapsed, so none moves text while typing.

import * as vscode from "vscode";
import { bodyOf, contextOf, rangeOf } from "./findings.ts";
import type { Finding } from "./protocol.ts";
import type { Server } from "./server.ts";

interface Entry {
  thread: vscode.CommentThread;
  finding: Finding;
}

export class Threads implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("sidelong", "sidelong");
  private readonly entries = new Map<string, Entry>();
  private readonly listener: vscode.Disposable;
  private readonly reviewer: vscode.CommentAuthorInformation;

  constructor(server: Server, extension: vscode.Uri) {
    const iconPath = vscode.Uri.joinPath(extension, "media/avatar.svg");
    this.reviewer = { name: "sidelong", iconPath };
    this.controller.options = {
      prompt: "Reply, or dismiss with a reason…",
      placeHolder: "Why is this finding wrong?",
    };
    this.listener = server.onDidChangeFindings(() => this.update(server.findings));
  }

  findingOf(thread: vscode.CommentThread): Finding | undefined {
    return [...this.entries.values()].find((it) => it.thread === thread)?.finding;
  }

  expand({ id }: Finding): void {
    const thread = this.entries.get(id)?.thread;
    if (thread) thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
  }

  append({ id }: Finding, from: "user" | "reviewer", body: string): void {
    const thread = this.entries.get(id)?.thread;
    const author = from === "user" ? { name: "You" } : this.reviewer;
    const comment = { author, body, mode: vscode.CommentMode.Preview };
    if (thread) thread.comments = [...thread.comments, comment];
  }

  private update(findings: Finding[]): void {
    const open = new Map(findings.filter((it) => it.state === "open").map((it) => [it.id, it]));
    for (const [id, { thread, finding }] of this.entries) {
      const now = open.get(id);
      if (now?.range && now.uri === finding.uri) continue;
      thread.dispose();
      this.entries.delete(id);
    }
    for (const finding of open.values()) this.place(finding);
  }

  private place(finding: Finding): void {
    const [range, old] = [rangeOf(finding), this.entries.get(finding.id)];
    if (!range || !finding.uri) return;
    const thread =
      old?.thread ?? this.controller.createCommentThread(vscode.Uri.parse(finding.uri), range, []);
    if (!thread.range?.isEqual(range)) thread.range = range;
    if (old?.finding.markdown !== finding.markdown) {
      const body = bodyOf(finding);
      const first = { author: this.reviewer, body, mode: vscode.CommentMode.Preview };
      thread.comments = [first, ...thread.comments.slice(1)];
      thread.label = `Finding: ${finding.severity}, ${finding.category}`;
    }
    if (thread.contextValue !== contextOf(finding)) thread.contextValue = contextOf(finding);
    this.entries.set(finding.id, { thread, finding });
  }

  dispose(): void {
    this.listener.dispose();
    this.controller.dispose();
  }
}
