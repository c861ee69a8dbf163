// The official MCP client: node assistant.js URL, with ADSUM_TOKEN, or node assistant.js PROGRAM ARGUMENT...
//
// Each line of its input is [tool, arguments], or [] for the list of tools. It answers each with a line of JSON.

import { createInterface } from "node:readline";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Tiktoken } from "js-tiktoken/lite";
import ranks from "js-tiktoken/ranks/cl100k_base";

const [command, ...args] = process.argv.slice(2);
const headers = { authorization: `Bearer ${process.env.ADSUM_TOKEN}` };
const transport = URL.canParse(command)
  ? new StreamableHTTPClientTransport(new URL(command), { requestInit: { headers } })
  : new StdioClientTransport({ command, args, env: process.env });
const client = new Client({ name: "tests", version: "1" });
await client.connect(transport);
const tokenizer = new Tiktoken(ranks);

async function answer(name, given) {
  if (!name) return client.listTools();
  const { content, isError } = await client.callTool({ name, arguments: given });
  const text = content.map((it) => it.text).join("");
  return { text, isError: Boolean(isError), tokens: tokenizer.encode(text).length };
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await answer(...JSON.parse(line))));
}
await client.close();
