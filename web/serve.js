// Serves static files on loopback: `node serve.js FOLDER [--isolated]`.

import { createReadStream, statSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join, normalize } from "node:path";
import { pipeline } from "node:stream";
import { fileURLToPath } from "node:url";

/** @type {Record<string, string>} */
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };

/**
 * @typedef {import("node:http").ServerResponse} Response
 * @param {Record<string, string | ((path: string, response: Response) => void)>} mounts
 *   For each start of a path, the folder or the function that answers it. The first that fits does.
 * @param {boolean} isolated Whether pages may share memory with their workers.
 * @param {number} port 0 for any.
 * @returns {Promise<{ url: string, close: () => void }>}
 */
export async function serve(mounts, isolated, port = 0) {
  const server = createServer((request, response) => {
    if (isolated) {
      response.setHeader("Cross-Origin-Opener-Policy", "same-origin");
      response.setHeader("Cross-Origin-Embedder-Policy", "require-corp");
    }
    try {
      const path = decodeURIComponent((request.url ?? "").split("?")[0]).replace(/\/$/, "/index.html");
      const [start, mount] = Object.entries(mounts).find(([start]) => path.startsWith(start)) ?? [];
      // From a root of its own, so that `..` cannot leave the folder.
      const below = normalize("/" + path.slice(start?.length));
      if (typeof mount === "function") return mount(below, response);
      const file = join(/** @type {string} */ (mount), below);
      const about = statSync(file);
      if (!about.isFile()) throw new Error("no file");
      response.setHeader("Content-Type", TYPES[extname(file)] ?? "application/octet-stream");
      const [first, last] = /^bytes=(\d+)-(\d+)$/.exec(request.headers.range ?? "")?.slice(1).map(Number) ?? [];
      const range = first <= last && last < about.size ? { start: first, end: last } : undefined;
      if (range) response.writeHead(206, { "Content-Range": `bytes ${first}-${last}/${about.size}`, "Content-Length": last - first + 1 });
      else response.writeHead(200, { "Content-Length": about.size });
      pipeline(createReadStream(file, range), response, () => {});
    } catch {
      response.writeHead(404).end();
    }
  });
  await new Promise((resolve, reject) => server.on("error", reject).listen(port, "127.0.0.1", () => resolve(null)));
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${address.port}/`, close: () => server.close().closeAllConnections() };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const folder = process.argv[2];
  if (!statSync(join(folder, "index.html"), { throwIfNoEntry: false })) {
    console.error(`${folder} has no index.html; build it first.`);
    process.exit(1);
  }
  const start = (/** @type {number} */ port) => serve({ "/": folder }, process.argv.includes("--isolated"), port);
  console.log((await start(8080).catch(() => start(0))).url);
}
