// Preloaded into a server that would listen on a fixed port of every interface:
// it gets a free port on loopback instead, and prints it.
import { Server } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.log(`listening on 127.0.0.1:${this.address().port}`));
};
