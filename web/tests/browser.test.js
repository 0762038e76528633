// The library and the player in a real browser.

import assert from "node:assert/strict";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, describe, test } from "node:test";

import { PNG } from "pngjs";

import { cook, corpus, launch, openProbe, rows, site, withPage } from "./browser.js";

const browser = await launch();
after(() => browser.close());
const real = { skip: !corpus && "needs HITCHLESS_CORPUS" };
const shots = join(site, "../screenshots");
mkdirSync(shots, { recursive: true });
const build = join(site, "build");
cook(join(site, "assets"), build, ["scenes/vault.scene.json"]);

const load = (page, ...args) => page.evaluate((args) => window.load(...args), args);
const until = (page, holds) => page.waitForFunction(`window.game && (${holds})(JSON.parse(game.state()))`);
const neverFalls = (values) => values.every((value, at) => at === 0 || value >= values[at - 1]);
// Without what the browser says of itself and of answers that a test has asked for, or what a slow machine causes.
const ours = (complaints) => complaints.filter((text) => !/GL Driver Message \(OpenGL, Performance|Failed to load resource|still waiting for/.test(text));

async function click(page, label) {
  await until(page, `(state) => state.texts.some(([text]) => text.includes("${label}"))`);
  const { texts } = JSON.parse(await page.evaluate("game.state()"));
  await page.mouse.click(...texts.find(([text]) => text.includes(label))[1], { delay: 100 });
}

for (const [name, webgl, isolated] of [["webgpu", false, false], ["gl", true, false], ["webgpu", false, true], ["gl", true, true]]) {
  const title = `${name}${isolated ? "-threads" : ""}`;
  const probing = (options, body) =>
    withPage(browser, { isolated, ...options }, async (page, url, complaints) => {
      await openProbe(page, url, { webgl, ...options });
      await body(page);
      assert.deepEqual(ours(complaints), []);
    });

  describe(title, () => {
    test("the island loads behind the loading screen, and its door leads on", () =>
      withPage(browser, { isolated }, async (page, url, complaints) => {
        await page.goto(url + (webgl ? "?webgl" : ""));
        await page.evaluate(() => {
          window.bars = [];
          const look = () => {
            const state = window.game && JSON.parse(window.game.state());
            if (state?.texts.some(([text]) => text === "Loading")) window.bars.push(state.bars.at(-1));
            requestAnimationFrame(look);
          };
          look();
        });
        await click(page, "Play");
        await until(page, "(state) => state.texts.some(([text]) => text === 'Loading')");
        await page.screenshot({ path: join(shots, `${title}-loading.png`) });
        await until(page, "(state) => state.scene === 'island' && !state.pending && state.texts.every(([text]) => text !== 'Loading')");
        await page.evaluate("new Promise((shown) => requestAnimationFrame(() => requestAnimationFrame(shown)))");
        const picture = PNG.sync.read(await page.screenshot({ path: join(shots, `${title}-island.png`) }));
        const greens = picture.data.filter((red, at) => at % 4 === 0 && picture.data[at + 1] > Math.max(red, picture.data[at + 2]) + 15);
        const [bars, state] = await page.evaluate("[bars, JSON.parse(game.state())]");
        assert(neverFalls(bars) && new Set(bars).size > 3 && bars.at(-1) === 1, String(bars));
        assert(greens.length > picture.width * picture.height / 10, "there is no grass");
        assert.deepEqual([state.backend, state.workers > 0], [name, isolated]);
        assert(state.gpu.detail > 0 && state.gpu.peak <= state.gpu.budget, JSON.stringify(state.gpu));
        await page.keyboard.press("F3", { delay: 100 });
        await page.screenshot({ path: join(shots, `${title}-levels.png`) });
        await click(page, "Enter the vault");
        await until(page, "(state) => state.scene.includes('vault')");
        assert.deepEqual(ours(complaints), []);
      }));

    test("pixels read back as the desktop decodes them", real, () =>
      probing({}, async (page) => {
        const wanted = /basn[0-6]|basi6|rle\.|webp|color_grid_zstd/;
        const hashed = rows("expected-images.tsv").filter(([path, , , hash]) => hash?.length === 64 && wanted.test(path));
        const hashes = await page.evaluate((paths) => Promise.all(paths.map(async (path) => {
          const digest = await crypto.subtle.digest("SHA-256", await window.probe.pixels(path));
          return [...new Uint8Array(digest)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
        })), hashed.map(([path]) => path));
        assert(hashed.length > 25);
        assert.deepEqual(hashes, hashed.map((row) => row[3]));
      }));

    test("Basis is transcoded to ETC2 and ASTC, and drawn like its original", real, async () => {
      const files = ["zstd", "basis", "uastc_zstd"].map((kind) => `images/ktx2/samples/color_grid_${kind}.ktx2`);
      await probing({}, async (page) => {
        assert.deepEqual((await load(page, files)).formats, ["Rgba8Srgb", "Blocks(Etc2Rgb, Srgb)", "Blocks(Astc(4, 4), Srgb)"]);
      });
      const entities = files.map((file, at) => ({ components: { Image: { $asset: file, size: [400, 400], anchor: [0, 0], offset: [400 * at, 0] } } }));
      const mounts = { "/assets/three.scene.json": (_, response) => response.end(JSON.stringify({ entities })), "/assets/": corpus };
      await withPage(browser, { isolated, mounts }, async (page, url, complaints) => {
        await page.goto(`${url}?scene=three.scene.json${webgl ? "&webgl" : ""}`);
        await until(page, "(state) => state.scene");
        const { data, width } = PNG.sync.read(await page.screenshot({ path: join(shots, `${title}-basis.png`) }));
        const square = (at) => Array.from({ length: 150 * 600 }, (_, n) => data[4 * (Math.floor(n / 600) * width + 150 * at) + (n % 600)]);
        const original = square(0);
        const distance = (other) => original.reduce((sum, value, n) => sum + Math.abs(value - other.at(n)), 0) / original.length;
        assert(distance(square(1)) < 4 && distance(square(2)) < 4 && distance(original.toSpliced(0, 300).concat(original.slice(0, 300))) > 10);
        assert.deepEqual(ours(complaints), []);
      });
    });

    test("a cooked build is drawn like its sources, and loads from the cache when the server is gone", async () => {
      const vault = "scenes/vault.scene.json";
      const shot = (kind, root) =>
        withPage(browser, { isolated, mounts: { "/assets/": root } }, async (page, url, complaints) => {
          await page.goto(`${url}?scene=${vault}${webgl ? "&webgl" : ""}`);
          await until(page, "(state) => state.scene && !state.pending");
          await page.evaluate("new Promise((shown) => requestAnimationFrame(() => requestAnimationFrame(shown)))");
          assert.deepEqual(ours(complaints), []);
          return PNG.sync.read(await page.screenshot({ path: join(shots, `${title}-${kind}.png`) })).data;
        });
      const [raw, cooked] = [await shot("raw", join(site, "assets")), await shot("cooked", build)];
      const distance = raw.reduce((sum, value, at) => sum + Math.abs(value - cooked[at]), 0) / raw.length;
      assert(distance < 3 && new Set(raw).size > 100, String(distance));

      await withPage(browser, { isolated }, async (page, url) => {
        const missing = (fetch) => page.evaluate(([path, fetch]) => window.probe.missing([path], fetch), [vault, fetch]);
        await openProbe(page, url, { root: "build", webgl, cooked: true });
        assert((await missing(false)) > 10_000);
        assert.deepEqual([await missing(true), await missing(false)], [0, 0]);
        await page.route("**/build/**", (route) => route.abort());
        await openProbe(page, url, { root: "build", webgl, cooked: true });
        assert.deepEqual((await load(page, [vault])).errors, []);
      });
    });

    test("on a lost device loads fail as lost, and a new device brings all back", () =>
      withPage(browser, { isolated }, async (page, url, complaints) => {
        await page.addInitScript(() => {
          const request = GPUAdapter.prototype.requestDevice;
          GPUAdapter.prototype.requestDevice = async function (...args) {
            return (window.device = await request.apply(this, args));
          };
        });
        await openProbe(page, url, { root: "assets", webgl });
        const seen = await page.evaluate(async (webgl) => {
          const kept = await window.probe.keep("textures/sky.png");
          const canvas = document.querySelector("canvas");
          canvas.addEventListener("webglcontextlost", () => window.probe.note_device_lost());
          // In the middle of a load.
          const cut = window.load(["textures/ground.png", "models/rock-0.glb"]);
          await new Promise(requestAnimationFrame);
          if (webgl) canvas.getContext("webgl2").getExtension("WEBGL_lose_context").loseContext();
          else window.device.destroy();
          const lost = [(await cut).errors.slice(0, 1), kept.is_uploaded()];
          await window.probe.replace_device(document.createElement("canvas"), webgl);
          return [...lost, kept.is_uploaded(), (await window.probe.pixels("textures/ground.png")).some((byte) => byte > 0)];
        }, webgl);
        assert.deepEqual(seen, [["textures/ground.png: the GPU device is lost"], false, true, true]);
        assert.deepEqual(complaints.filter((text) => text.includes("panicked")), []);
      }));

    test("faults are named as on the desktop, retried and aborted", async () => {
      const asked = [];
      let hungUp;
      const closed = new Promise((resolve) => (hungUp = resolve));
      const answer = (path, response) => {
        asked.push(path);
        if (path === "/endless.png") return response.on("close", hungUp).write(Buffer.alloc(1 << 20));
        response.writeHead(Number(path.slice(1, 4)), { "Retry-After": "0" }).end("<!doctype html>");
      };
      await probing({ root: "odd", mounts: { "/odd/": answer } }, async (page) => {
        assert.deepEqual((await load(page, ["404.png", "403.png", "200.png", "503.png"])).errors, [
          "404.png: no such file: the server answered 404 Not Found",
          "403.png: the server answered 403 Forbidden, which some hosts also say of a missing file",
          "200.png: this is an HTML page, not the asset; a download may have failed",
          "503.png: the server answered 503 Service Unavailable (tries: 3)",
        ]);
        assert.equal(asked.length, 6);
        await load(page, ["endless.png"], 0.2);
        await closed;
        const errors = await page.evaluate("probe.block('404.png')");
        assert.deepEqual(errors, Array(2).fill("404.png: nothing may block in a browser; poll, await or use a callback instead"));
      });
    });

    if (webgl) return;

    test("no file of the corpus ends the page, and memory stays bounded", real, () =>
      probing({ budget: 50 }, async (page) => {
        const all = ["expected.tsv", "expected-images.tsv", "expected-audio.tsv"].flatMap(rows).filter(([path]) => !path.startsWith("heavy/"));
        const refused = [];
        for (let at = 0; at < all.length; at += 100) {
          const report = await load(page, all.slice(at, at + 100).map(([path]) => path));
          assert(neverFalls(report.frames.map((frame) => frame.progress)));
          refused.push(...report.errors.map((error) => error.split(":")[0]));
        }
        const expected = all.filter(([path, first]) => first === "error" || /Compatibility_0[45]/.test(path));
        assert.deepEqual(refused, expected.map(([path]) => path));
        assert((await page.evaluate("memory.buffer.byteLength")) < 2 ** 30);
      }));

    test("the browser decodes what cannot be cut only without workers, and as our decoders do", real, () =>
      probing({ budget: 50 }, async (page) => {
        const paths = ["images/jpeg/progressive/Knight_normal.jpg", "images/webp/extended_images/lossy_alpha.webp"];
        const [frames, means] = await page.evaluate(async (paths) => {
          const all = () => Promise.all(paths.map((path) => window.probe.pixels(path)));
          const copyTo = VideoFrame.prototype.copyTo;
          const frames = new Set();
          VideoFrame.prototype.copyTo = function (...args) {
            frames.add(this);
            return copyTo.apply(this, args);
          };
          const first = await all();
          // Again once they have left the cache, in a browser that cannot help.
          await window.load(["images/tga/1x1_l_bl_raw.tga"]);
          window.createImageBitmap = () => Promise.reject(new Error());
          const own = await all();
          return [frames.size, first.map((pixels, n) => pixels.reduce((sum, value, at) => sum + Math.abs(value - own[n][at]), 0) / pixels.length)];
        }, paths);
        assert(frames === (isolated ? 0 : 2) && means.every((mean) => mean < 1), `${frames} ${means}`);
      }));

    test("downloads that wait in the browser's queue are not taken for silent, and a silent one is", async () => {
      const picture = PNG.sync.write(new PNG({ width: 2, height: 2 }));
      const asked = [];
      const trickle = async (path, response) => {
        asked.push(path);
        if (path === "/silent.png") return;
        response.writeHead(200, { "Content-Type": "image/png" });
        for (const byte of picture.subarray(0, 25)) {
          response.write(Buffer.of(byte));
          await new Promise((resolve) => setTimeout(resolve, 100));
        }
        response.end(picture.subarray(25));
      };
      await probing({ root: "slow", mounts: { "/slow/": trickle }, timeout: 1000 }, async (page) => {
        assert.deepEqual((await load(page, Array.from({ length: 16 }, (_, n) => `${n}.png`))).errors, []);
        assert.equal(asked.length, 16);
        assert.deepEqual((await load(page, ["silent.png"])).errors, ["silent.png: the server did not answer in time (tries: 3)"]);
      });
    });

    for (const policy of ["worker-src * blob:", "worker-src 'self'"]) {
      const blank = (_, response) => response.setHeader("Content-Type", "text/html").setHeader("Content-Security-Policy", policy).end("<canvas></canvas>");
      test(`loading goes on with no animation frames, under ${policy}`, { timeout: 120_000 }, () =>
        withPage(browser, { isolated, mounts: { "/blank": blank } }, async (page, url, complaints) => {
          await page.addInitScript(() => {
            Object.defineProperty(document, "hidden", { value: true });
            window.requestAnimationFrame = () => 0;
          });
          await openProbe(page, url, { root: "assets" });
          assert.deepEqual((await load(page, ["scenes/vault.scene.json"])).errors, []);
          assert.equal(complaints.some((text) => text.includes("blob:")), !policy.includes("blob:"));
        }));
    }
  });
}

for (const isolated of [false, true]) {
  test(`a served game keeps its budget, is patched as it runs, and then plays offline${isolated ? ", with threads" : ""}`, async () => {
    const [game, served] = [join(site, "shipped-game"), join(site, "shipped")];
    rmSync(served, { recursive: true, force: true });
    for (const from of [join(site, "assets"), new URL("../../crates/hitchless-cli/tests/shipped", import.meta.url)]) {
      cpSync(from, game, { recursive: true });
    }
    cook(game, served, ["."]);
    await withPage(browser, { isolated, mounts: { "/world/": served } }, async (page, url, complaints) => {
      let packRequests = 0;
      page.on("request", (request) => (packRequests += request.url().includes("/packs/")));
      const play = async (version, atTheMenu = () => {}) => {
        packRequests = 0;
        await page.goto(url);
        await until(page, "(state) => state.scene === 'menu'");
        atTheMenu();
        await click(page, "Play");
        await until(page, "(state) => state.scene === 'island' && !state.pending && state.texts.length === 1");
        const { texts, gpu } = JSON.parse(await page.evaluate("game.state()"));
        assert.deepEqual([texts[0][0], ours(complaints)], [version, []]);
        assert(gpu.detail > 0 && gpu.peak <= gpu.budget, JSON.stringify(gpu));
        await page.screenshot({ path: join(shots, "shipped.png") });
        return packRequests;
      };
      const atFirst = await play("Version 1", () => {
        const island = join(game, "scenes/island.scene.json");
        writeFileSync(island, readFileSync(island, "utf8").replace("Version 1", "Version 2"));
        cook(game, served, ["."]);
      });
      assert((await play("Version 2")) < atFirst / 2);
      await page.route("**/world/**", (route) => route.abort());
      await play("Version 2");
    });
  });
}

test("the manual's script starts the minimal build, which loads a model", () => {
  const script = readFileSync(new URL("../../docs/web.md", import.meta.url), "utf8").split("```js\n")[1].split("```")[0];
  const manual = (_, response) => response.setHeader("Content-Type", "text/javascript").end(`${script}export { meshes };`);
  return withPage(browser, { mounts: { "/manual.js": manual, "/plain/": join(site, "minimal") } }, async (page, url, complaints) => {
    await page.goto(`${url}blank`);
    assert.deepEqual([await page.evaluate(async () => (await import("/manual.js")).meshes), complaints], [1, []]);
  });
});

test("markup in a file stays text", () => {
  const markup = "<img src=x onerror='window.ran = true'>";
  const entities = [{ name: markup, model: `${markup}.glb`, components: { Text: { text: markup } } }];
  const mounts = { "/assets/odd.scene.json": (_, response) => response.end(JSON.stringify({ entities })) };
  return withPage(browser, { mounts }, async (page, url, complaints) => {
    await page.goto(`${url}?scene=odd.scene.json`);
    await until(page, "(state) => state.scene && state.texts.length");
    const [state, images, ran] = await page.evaluate("[JSON.parse(game.state()), document.images.length, 'ran' in window]");
    assert(state.texts.some(([text]) => text === markup) && complaints.some((text) => text.includes(`${markup}.glb: no such file`)));
    assert.deepEqual([images, ran], [0, false]);
  });
});
