// Which of the editor's settings reach the server.

export type Declared = Record<string, { scope?: string }>;
export type Inspect = (
  key: string,
) => { globalValue?: unknown; workspaceValue?: unknown } | undefined;

const FOR_THE_EXTENSION = ["path", "trace.server"];

/** These can neither run or reach anything, nor spend more. */
export const FOR_WORKSPACES = ["base", "criteria", "minSeverity"];

/** Only what was really set, since a default would override the user's settings file. */
export function chosen(declared: Declared, inspect: Inspect): Record<string, unknown> {
  const keys = Object.keys(declared).map((name) => name.replace(/^sidelong\./, ""));
  const entries = keys
    .filter((key) => !FOR_THE_EXTENSION.includes(key))
    .map((key): [string, unknown] => {
      const { globalValue, workspaceValue } = inspect(key) ?? {};
      return [key, (FOR_WORKSPACES.includes(key) ? workspaceValue : undefined) ?? globalValue];
    });
  return Object.fromEntries(entries.filter(([, value]) => (value ?? "") !== ""));
}

/** A key is kept for one provider and address, so that a change of either never sends it on. */
export function secretName(settings: Record<string, unknown>): string {
  return `key ${JSON.stringify([settings.provider, settings.baseUrl])}`;
}
