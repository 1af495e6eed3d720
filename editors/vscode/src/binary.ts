// Finds the server.

import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";

const NAME = process.platform === "win32" ? "sidelong.exe" : "sidelong";

function canRun(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Relative paths are never used: they would name a program in the open folder. */
export function findBinary(setting: string, extensionDir: string, path: string): string {
  if (setting) {
    const file = setting.replace(/^~(?=[/\\])/, () => homedir());
    if (isAbsolute(file) && canRun(file)) return file;
    throw new Error(`The setting sidelong.path is not the full path of a program: ${setting}`);
  }
  const folders = [join(extensionDir, "bin"), ...path.split(delimiter).filter(isAbsolute)];
  const found = folders.map((folder) => join(folder, NAME)).find(canRun);
  if (found) return found;
  throw new Error("The sidelong program is not on PATH. Install it, or set sidelong.path");
}
