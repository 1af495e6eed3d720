// Turns the editor's language model errors into the HTTP statuses that the server sorts by.

export function statusOf(error: unknown): number {
  if (!(error instanceof Error)) return 500;
  // Copilot marks its own errors by name, and its size limit only in words.
  if (error.name === "ChatQuotaExceeded") return 402;
  if (error.name === "ChatRateLimited") return 429;
  if (/exceeds token limit/i.test(error.message)) return 413;
  const code = "code" in error ? error.code : "";
  if (code === "Blocked") return 429;
  return code === "NoPermissions" || code === "NotFound" ? 403 : 500;
}
