// Heavy in a browser, beside three.js: medians of five interleaved rounds, each load in a fresh page.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

import { cook, corpus, launch, openProbe, site, withPage } from "./tests/browser.js";

const ROUNDS = Number(process.argv[2] ?? 5);
// Further arguments choose the runs beside three.js, by a part of their names.
const isChosen = (name) => process.argv.length < 4 || name.startsWith("three") || process.argv.slice(3).some((part) => name.includes(part));
const HEAVY = ["Avocado", "FlightHelmet", "GlamVelvetSofa", "SheenChair", "StainedGlassLamp", "ToyCar", "WaterBottle"].map(
  (name) => `heavy/${name}/${name}.${name === "GlamVelvetSofa" ? "glb" : "gltf"}`,
);

/** In the page: the gaps between animation frames, and the long tasks, while `work` runs. */
function watch() {
  window.watched = async (work) => {
    const [gaps, tasks] = [[], []];
    new PerformanceObserver((list) => tasks.push(...list.getEntries())).observe({ type: "longtask" });
    const frame = () => new Promise(requestAnimationFrame);
    await frame();
    let [last, isOver] = [performance.now(), false];
    const start = last;
    const looking = (async () => {
      while (!isOver) {
        await frame();
        gaps.push(-last + (last = performance.now()));
      }
    })();
    const report = await work();
    const total = performance.now() - start;
    isOver = true;
    await looking.then(frame);
    return { ...report, total, worst: Math.max(...gaps), tasks: tasks.length };
  };
}

/** In the page: loads the models, and puts each one's textures on the GPU when it arrives. It draws nothing. */
async function three(paths) {
  const imports = { three: "/three/build/three.module.js" };
  document.head.append(Object.assign(document.createElement("script"), { type: "importmap", text: JSON.stringify({ imports }) }));
  const [{ WebGLRenderer }, { GLTFLoader }] = await Promise.all([import("three"), import("/three/examples/jsm/loaders/GLTFLoader.js")]);
  const renderer = new WebGLRenderer({ canvas: document.querySelector("canvas") });
  return window.watched(async () => {
    const upload = (object) => Object.values(object.material ?? {}).forEach((value) => value?.isTexture && renderer.initTexture(value));
    await Promise.all(paths.map(async (path) => (await new GLTFLoader().loadAsync(`corpus/${path}`)).scene.traverse(upload)));
    const gl = renderer.getContext();
    const fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl.flush();
    while (gl.getSyncParameter(fence, gl.SYNC_STATUS) !== gl.SIGNALED) await new Promise(requestAnimationFrame);
  });
}

const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.round(share * (values.length - 1))];
const RUNS = {
  "three.js, WebGL2": null,
  "WebGL2": { webgl: true },
  "WebGL2, no budget": { webgl: true, budget: Infinity },
  "WebGL2, threads": { webgl: true, isolated: true },
  "WebGPU": {},
  "WebGPU, threads": { isolated: true },
  "WebGL2, cooked": { webgl: true, root: "heavy-build", cooked: true },
  "WebGL2, cooked, threads": { webgl: true, isolated: true, root: "heavy-build", cooked: true },
  "WebGPU, cooked": { root: "heavy-build", cooked: true },
  "WebGPU, reading 100,000 entities": { paths: ["many.scene.json"] },
};
Object.keys(RUNS).forEach((name) => isChosen(name) || delete RUNS[name]);
cook(corpus, join(site, "heavy-build"), HEAVY);
const entities = Array.from({ length: 100_000 }, (_, n) => ({ name: `entity ${n}`, position: [n, 0.5, -n], components: { Health: { most: n } } }));
const many = JSON.stringify({ entities });
const mounts = { "/corpus/many.scene.json": (_, response) => response.end(many), "/three/": fileURLToPath(new URL("node_modules/three", import.meta.url)) };
const samples = Object.fromEntries(Object.keys(RUNS).map((name) => [name, []]));
for (let round = 0; round < ROUNDS; round++) {
  let peer;
  for (const [name, options] of Object.entries(RUNS)) {
    const browser = await launch();
    const report = await withPage(browser, { ...options, mounts }, async (page, url) => {
      await page.addInitScript(watch);
      if (!options) return page.goto(`${url}blank`).then(() => page.evaluate(three, HEAVY));
      await openProbe(page, url, options);
      return page.evaluate(async (paths) => ({ ...(await window.watched(() => window.load(paths))), memory: window.memory.buffer.byteLength }), options.paths ?? HEAVY);
    });
    await browser.close();
    if (report.errors?.length) throw new Error(report.errors);
    peer ??= report;
    const pumps = report.frames?.map((frame) => frame.pump_ms) ?? [NaN];
    const figures = [0.5, 0.95, 0.99, 1].map((share) => quantile(pumps, share));
    samples[name].push([report.total / 1000, options?.paths ? NaN : report.total / peer.total, ...figures, report.worst, options?.paths ? NaN : report.worst / peer.worst, report.tasks, report.memory / 2 ** 20]);
  }
}
console.log("| Run | Time, s | Over three.js's | Pump p50, ms | p95 | p99 | Worst | Worst frame, ms | Over three.js's | Long tasks | Wasm memory, MiB |");
console.log("|---".repeat(11) + "|");
for (const [name, runs] of Object.entries(samples)) {
  const medians = runs[0].map((_, column) => quantile(runs.map((run) => run[column]), 0.5));
  console.log(`| ${name} | ${medians.map((value) => (Number.isNaN(value) ? "" : Number(value.toPrecision(value < 100 ? 2 : 3)))).join(" | ")} |`);
}
console.log("\n| Build | Wasm and JavaScript, gzipped |\n|---|---|");
for (const build of ["minimal", "plain", "threads"]) {
  const bytes = ["game_bg.wasm", "game.js"].map((file) => gzipSync(readFileSync(join(site, build, file))).length);
  console.log(`| ${build} | ${((bytes[0] + bytes[1]) / 1e6).toFixed(2)} MB |`);
}
