// A regex guard as a worker: node regex.mjs NODE_MODULES NAME. check.go describes the protocol.
import readline from "node:readline";

const [modules, name] = process.argv.slice(2);

const guards = {
  vard({ default: vard }) {
    const guard = vard.moderate();
    return (text) => !guard.safeParse(text).safe;
  },
  "llm-guard"({ LLMGuard }) {
    const guard = new LLMGuard({ pii: false, profanity: false, toxicity: false, relevance: false });
    return async (text) => !(await guard.validate(text)).isValid;
  },
};
const flags = guards[name.split("/").pop()](await import(`${modules}/${name}/dist/index.js`));

let texts;
for await (const line of readline.createInterface({ input: process.stdin })) {
  if (line !== "true") {
    texts = JSON.parse(line);
    console.log("loaded");
    continue;
  }
  let flagged = 0;
  for (const text of texts) flagged += await flags(text);
  console.log(String(flagged));
}
