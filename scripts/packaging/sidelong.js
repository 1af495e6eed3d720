#!/usr/bin/env node
// The npm package's command. The binary is in the optional dependency that fits this machine.
"use strict";
const { spawn } = require("node:child_process");
const { constants } = require("node:os");

function fail(reason) {
  console.error(`sidelong: ${reason}`);
  process.exit(2);
}

const platform = `sidelong-${process.platform}-${process.arch}`;
let binary;
try {
  binary = require.resolve(`${platform}/sidelong${process.platform === "win32" ? ".exe" : ""}`);
} catch {
  fail(
    `the package ${platform} is not installed. Either optional dependencies were left out, ` +
      "or there is no binary for this system and it has to be built with `cargo install`.",
  );
}

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
// An editor or a supervisor stops only this process.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"]) {
  process.on(signal, () => child.kill(signal));
}
child.on("error", (error) => fail(`cannot start ${binary}: ${error.message}`));
child.on("exit", (status, signal) => process.exit(status ?? 128 + constants.signals[signal]));
