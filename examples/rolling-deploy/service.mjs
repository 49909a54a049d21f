// One small web service. A version that ends in its name, such as 2.0-web-2, fails its health check.
import { createServer } from "node:http";

const [service, version] = process.argv.slice(2);
const readyAt = Date.now() + 100;
let drained = true;

const server = createServer((request, response) => {
  if (request.url === "/drain") drained = true;
  if (request.url === "/undrain") drained = false;
  const ok = Date.now() >= readyAt && !version.endsWith(service);
  response.end(
    JSON.stringify({ service, version, ok, drained }),
    () => request.url === "/stop" && process.exit(),
  );
});
server.listen(0, "127.0.0.1", () => process.send(server.address().port, () => process.disconnect()));
