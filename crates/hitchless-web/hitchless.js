// Starts a game that is built with Hitchless: with Web Workers where the page may share memory, and
// without them anywhere else. This same file is each worker's script.

/**
 * @typedef {object} Builds
 * @property {string} plain The URL of wasm-bindgen's JavaScript for the build without threads.
 * @property {string} [threads] Likewise, for the build with them.
 * @property {number} [workers] Default: one for each core but one, from 1 to 8.
 */

/**
 * @param {Builds} builds
 * @returns {Promise<any>} The game's exports.
 */
export async function start({ plain, threads, workers }) {
  const isShared = threads !== undefined && crossOriginIsolated && "waitAsync" in Atomics;
  const url = new URL(isShared ? threads : plain, document.baseURI).href;
  const game = await import(url);
  if (!isShared) {
    await game.default();
    return game;
  }
  const response = await fetch(url.replace(/\.js(\?|$)/, "_bg.wasm$1"));
  const module = await WebAssembly.compile(await response.arrayBuffer());
  const { memory } = await game.default({ module_or_path: module });
  const length = workers ?? Math.min(Math.max(navigator.hardwareConcurrency - 1, 1), 8);
  // One that cannot start is done without.
  await Promise.all(
    Array.from({ length }, () => {
      const worker = new Worker(import.meta.url, { type: "module", name: "hitchless" });
      worker.postMessage({ url, module, memory });
      return new Promise((resolve) => (worker.onmessage = worker.onerror = resolve));
    }),
  );
  return game;
}

if (typeof document === "undefined") {
  onmessage = async ({ data: { url, module, memory } }) => {
    try {
      const game = await import(url);
      await game.default({ module_or_path: module, memory, thread_stack_size: 2 << 20 });
      game.hitchlessWork(() => postMessage("ready"));
    } catch (error) {
      reportError(error);
    }
  };
}
