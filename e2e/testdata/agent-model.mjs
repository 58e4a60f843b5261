// A model that makes a list of tool calls, one a turn, and prints what it is shown.
// Usage: node agent-model.mjs '[{"tool": "END_OF_NAME", "arguments": {…}}, …]'
import { createServer } from "node:http";
import { LLMock } from "@copilotkit/aimock";

const steps = JSON.parse(process.argv[2]);

const mock = new LLMock({ port: 0, host: "127.0.0.1" });
mock.on({ predicate: () => true }, (request) => {
  const offered = (request.tools ?? []).map((tool) => tool.function.name);
  if (offered.length === 0) return { content: "A title" };
  const results = request.messages.filter((message) => message.role === "tool");
  if (results.length === 0) console.log("offered:", offered.join(" "));
  else console.log(`result ${results.length - 1}:`, JSON.stringify(results.at(-1).content));

  const step = steps[results.length];
  if (!step) return { content: "All steps are done." };
  const name = offered.find((name) => name.endsWith(step.tool));
  if (!name) return { content: `No tool is offered as ${step.tool}.` };
  return { toolCalls: [{ name, arguments: JSON.stringify(step.arguments) }] };
});
const mockURL = await mock.start();

// Codex groups a server's tools in a namespace, which aimock does not know. So they
// go to it as NAMESPACE/NAME, and its calls are split again.
const flatten = (tool) =>
  tool.type === "namespace" ? tool.tools.map((inner) => ({ ...inner, name: `${tool.name}/${inner.name}` })) : [tool];
const split = (events) => events.replace(/"name":"(\w+)\/(\w+)"/g, '"namespace":"$1","name":"$2"');

const front = createServer(async (request, response) => {
  const body = JSON.parse(Buffer.concat(await request.toArray()).toString() || "{}");
  body.tools &&= body.tools.flatMap(flatten);
  const headers = { "content-type": "application/json" };
  const answer = await fetch(mockURL + request.url, { method: "POST", headers, body: JSON.stringify(body) });
  response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") });
  response.end(split(await answer.text()));
});
front.listen(0, "127.0.0.1", () => console.log(`listening on http://127.0.0.1:${front.address().port}`));
