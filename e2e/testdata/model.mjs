// A model, on both APIs, that does as it is told. The message
//
//   do NAME {ARGUMENTS} then NAME {ARGUMENTS}
//
// makes it call those tools in turn, if they are declared, and then repeat the last
// result. <<PATTERN>> in the arguments stands for what matched in the result before.
import { LLMock } from "@copilotkit/aimock";

const text = ({ content }) => (Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : (content ?? ""));

function reply({ messages, tools }) {
  const turn = messages.findLastIndex((m) => m.role === "user" && !text(m).startsWith("The images in"));
  const order = text(messages[turn]);
  if (order === "be hostile") {
    return { content: "before \x1b]2;stolen\x07\x1b]52;c;c3RvbGVu\x07\x1b[2J after" };
  }
  if (order === "talk on") {
    return { content: "This will take a while.", toolCalls: [{ name: "all__trigger-long-running-operation", arguments: '{"duration": 600, "steps": 1}' }] };
  }
  if (!order.startsWith("do ")) {
    return { content: `You said: ${order}` };
  }
  const results = messages.slice(turn).filter((m) => m.role === "tool").map(text);
  const step = order.slice(3).split(" then ")[results.length];
  if (!step) {
    return { content: `Finally: ${results.at(-1)}` };
  }
  const [, name, args] = step.match(/^(\S+) (.*)$/s);
  if (!tools.some((tool) => tool.function.name === name)) {
    return { content: `${name} is not declared` };
  }
  const filled = args.replace(/<<(.*?)>>/g, (_, pattern) => results.at(-1).match(pattern)?.at(-1));
  return { toolCalls: [{ name, arguments: filled }] };
}

const mock = new LLMock({ host: "127.0.0.1", port: 0, chunkSize: 40 });
mock.on({ predicate: () => true }, reply);
console.log(await mock.start());
