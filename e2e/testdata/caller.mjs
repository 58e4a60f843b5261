// The TypeScript SDK as a host of `toolpost serve`. It lists, makes the calls in its
// argument, a JSON array of {name, arguments}, and prints an array of their texts.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const client = new Client({ name: "caller", version: "1" });
await client.connect(new StdioClientTransport({ command: "toolpost", args: ["serve"], env: process.env }));

const texts = [];
for (const call of JSON.parse(process.argv[2])) {
  // Listing makes the client check results against their output schemas. A slow server is listed late.
  while (!(await client.listTools()).tools.some((tool) => tool.name === call.name)) {
    await new Promise((resolve) => setTimeout(resolve, 200));
  }
  const result = await client.callTool(call);
  if (result.isError) throw new Error(JSON.stringify(result));
  texts.push(result.content.map((block) => block.text ?? "").join("\n"));
}
console.log(JSON.stringify(texts));
await client.close();
