// A TypeScript SDK server over legacy SSE (/sse) and WebSocket (/ws), which wants a bearer token.
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { WebSocketServer } from "ws";

const [token] = process.argv.slice(2);
const allowed = (request) => request.headers.authorization === `Bearer ${token}`;
let connections = 0;

function serve(transport, kind, cut) {
  const server = new McpServer({ name: "streams", version: "1" });
  const text = `${kind} connection ${++connections} ✓`;
  server.registerTool("which", {}, () => ({ content: [{ type: "text", text }] }));
  server.registerTool("cut", {}, () => new Promise(cut));
  return server.connect(transport);
}

const sessions = new Map();
const http = createServer((request, response) => {
  const url = new URL(request.url, "http://localhost");
  const session = sessions.get(url.searchParams.get("sessionId"));
  if (!allowed(request)) {
    response.writeHead(401).end();
  } else if (request.method === "GET" && url.pathname === "/sse") {
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    response.on("close", () => sessions.delete(transport.sessionId));
    serve(transport, "sse", () => response.destroy());
  } else if (session) {
    session.handlePostMessage(request, response);
  } else {
    response.writeHead(404).end();
  }
});

// The SDK has a WebSocket transport for clients only.
new WebSocketServer({ server: http, path: "/ws", verifyClient: ({ req }) => allowed(req) }).on("connection", (socket) => {
  const transport = {
    start: async () => socket.on("message", (data) => transport.onmessage(JSON.parse(data))),
    send: async (message) => socket.send(JSON.stringify(message)),
    close: async () => socket.close(),
  };
  serve(transport, "ws", () => socket.terminate());
});

http.listen(0, "127.0.0.1", () => console.log(`listening on 127.0.0.1:${http.address().port}`));
