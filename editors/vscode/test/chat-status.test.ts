import assert from "node:assert/strict";
import { test } from "node:test";
import { statusOf } from "../src/chat-status.ts";

const status = (message: string, fields = {}) =>
  statusOf(Object.assign(new Error(message), fields));

void test("a spent quota and a request that is too large are not outages", () => {
  assert.equal(status("No credits", { name: "ChatQuotaExceeded", code: "" }), 402);
  assert.equal(status("Message exceeds token limit."), 413);
  assert.equal(status("Slow down", { name: "ChatRateLimited" }), 429);
  assert.equal(status("Too many requests", { code: "Blocked" }), 429);
  assert.equal(status("No", { code: "NoPermissions" }), 403);
  assert.equal(status("socket hang up"), 500);
});
