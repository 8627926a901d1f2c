// Compiled JavaScript, garbage, a worker, the thread pool, a child process and a signal.
"use strict";
const { execFileSync } = require("child_process");
const { pbkdf2 } = require("crypto");
const { once } = require("events");
const { promisify } = require("util");
const { Worker, isMainThread, parentPort } = require("worker_threads");

function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function makeGarbage() {
  const rows = Array.from({ length: 50000 }, (_, id) => ({ id, name: `row ${id}` }));
  return JSON.parse(JSON.stringify(rows)).length;
}

async function main() {
  const fromWorker = once(new Worker(__filename), "message");
  const key = promisify(pbkdf2)("word", "salt", 100000, 16, "sha256");
  console.log(fibonacci(34), makeGarbage(), await fromWorker, (await key).toString("hex"));
  console.log(execFileSync("echo", ["child"]).toString());

  const deadline = setTimeout(() => console.log("no signal came"), 10000);
  process.on("SIGURG", (name) => {
    console.log(name);
    clearTimeout(deadline);
  });
  fibonacci(30);
  process.kill(process.pid, "SIGURG");
}

if (isMainThread) {
  main();
} else {
  parentPort.postMessage(fibonacci(33));
}
