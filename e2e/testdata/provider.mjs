// An OpenID provider with single-use refresh tokens, in front of an MCP server. It prints the server's URL.
// POST /expire ends every access token, and GET /stats counts what the provider has seen.
import { once } from "node:events";
import { createServer } from "node:http";
import { InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import express from "express";
import Provider, { errors } from "oidc-provider";

async function listen() {
  const server = createServer({ keepAliveTimeout: 600_000 }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return [server, `http://127.0.0.1:${server.address().port}`];
}
const [issuerServer, issuer] = await listen();
const [resourceServer, origin] = await listen();
const resource = `${origin}/mcp`;
const scope = "notes";

const provider = new Provider(issuer, {
  scopes: ["openid", "offline_access", scope],
  rotateRefreshToken: true, // and using one twice revokes the whole grant
  features: {
    registration: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo(_, indicator) {
        if (indicator !== resource) throw new errors.InvalidTarget();
        return { scope, audience: resource, accessTokenFormat: "opaque" };
      },
    },
  },
});
provider.use(async (ctx, next) => {
  await next();
  // Its pages would load a font from the internet.
  if (typeof ctx.body === "string") ctx.body = ctx.body.replace(/@import url\(.*?\);/g, "");
});
issuerServer.on("request", provider.callback());

const stats = { logins: 0, refreshes: 0, refusals: 0, calls: 0 };
const live = new Set();
provider.on("access_token.saved", (token) => live.add(token.jti));
provider.on("grant.success", (ctx) => stats[ctx.oidc.params.grant_type === "refresh_token" ? "refreshes" : "logins"]++);
provider.on("grant.error", () => stats.refusals++);

const verifier = {
  async verifyAccessToken(value) {
    const token = await provider.AccessToken.find(value);
    if (!token || !live.has(token.jti) || token.aud !== resource) throw new InvalidTokenError("the token is not valid");
    return { token: value, clientId: token.clientId, scopes: [...token.scopes], expiresAt: token.exp, extra: { account: token.accountId } };
  },
};
const metadataPath = "/.well-known/oauth-protected-resource/mcp";

const app = express();
app.get(metadataPath, (_, res) => res.json({ resource, authorization_servers: [issuer], scopes_supported: [scope] }));
app.get("/stats", (_, res) => res.json(stats));
app.post("/expire", (_, res) => {
  live.clear();
  res.end();
});
app.use("/mcp", requireBearerAuth({ verifier, requiredScopes: [scope], resourceMetadataUrl: origin + metadataPath }));
app.post("/mcp", express.json(), async (req, res) => {
  const server = new McpServer({ name: "notes", version: "1.0.0" });
  server.registerTool("whoami", { annotations: { readOnlyHint: true } }, ({ authInfo }) => {
    stats.calls++;
    return { content: [{ type: "text", text: `you are ${authInfo.extra.account}` }] };
  });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  res.on("close", () => server.close());
  await server.connect(transport);
  await transport.handleRequest(req, res, req.body);
});
app.all("/mcp", (_, res) => res.status(405).end());
resourceServer.on("request", app);
console.log(`serving ${resource}`);
