// Plays the cooked demo in `world`. `?webgl` leaves WebGPU out, and `?scene=PATH` shows one scene or model of `assets`.

import { start } from "./hitchless.js";

const query = new URLSearchParams(location.search);
const notice = /** @type {HTMLElement} */ (document.querySelector("p"));
try {
  const { play } = await start({ plain: "plain/game.js", threads: "threads/game.js" });
  const root = query.has("scene") ? "assets" : "world";
  const game = await play(document.querySelector("canvas"), root, query.get("scene"), query.has("webgl"));
  Object.assign(window, { game });
  notice.remove();
} catch (error) {
  notice.textContent = `It cannot run here: ${error}`;
}
