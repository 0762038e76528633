// The page of `hitchless check --report`, opened from a file in headless Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { launch } from "./browser.js";

const folder = mkdtempSync(join(tmpdir(), "report-"));
const browser = await launch();
after(() => browser.close().then(() => rmSync(folder, { recursive: true })));

const program = (...args) => execFileSync(process.env.HITCHLESS_PROGRAM, args, { cwd: folder, stdio: "pipe" });

async function openReport(project) {
  program("check", project, "--report", `${project}.html`);
  const page = await browser.newPage({ viewport: { width: 1280, height: 1000 } });
  const complaints = [];
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => request.isNavigationRequest() || complaints.push(request.url()));
  await page.goto(pathToFileURL(join(folder, `${project}.html`)).href);
  const column = (number) => page.locator(`tbody td:nth-child(${number})`).allTextContents();
  return { page, complaints, column };
}

test("the report shows each scene's files, who uses them and what nothing uses, with names as text", async () => {
  program("demo", "--write", "demo", "--texture-size", "256");
  const name = "<img src=x onerror=console.log(1)><!--<script>.psd";
  writeFileSync(join(folder, "demo", name), "x".repeat(300_000));
  const { page, complaints, column } = await openReport("demo");

  await page.getByLabel("Only those that nothing uses").check();
  assert.deepEqual(await column(1), [`${name} (unused)`]);
  await page.getByLabel("Only those that nothing uses").uncheck();
  await page.locator("#map .group", { hasText: /^menu/ }).click({ position: { x: 5, y: 5 } });
  await page.getByRole("button", { name: "File", exact: true }).click();
  assert.deepEqual(await column(1), ["models/sea.glb", "scenes/menu.scene.json", "scripts/play.lua", "textures/sky.png"]);
  assert.equal((await column(5))[2], "scenes/menu.scene.json");

  // The tiles' areas are as the files' sizes, and only pictures and meshes take the GPU.
  await page.locator("#measure").selectOption("gpu");
  const titles = await page.locator("#map .file").evaluateAll((tiles) => tiles.map((tile) => tile.title.split("\n")[0]));
  assert.equal(titles[0], "textures/sky.png");
  assert.ok(!titles.some((title) => title.endsWith(".lua")));
  assert.deepEqual([complaints, await page.locator("img").count()], [[], 0]);
});

test("the report of a cooked build has the sizes in its packs", async () => {
  program("demo", "--write", "raw", "--texture-size", "256");
  const cooked = JSON.parse(program("cook", "--root", "raw", "--out", "cooked", "--json", "."));
  const { page, complaints } = await openReport("cooked");
  const [path, bytes] = cooked.files[0];
  await page.getByLabel("Part of a path").fill(path);
  assert.equal(await page.locator("tbody td").nth(2).textContent(), `${(bytes / (bytes < 2 ** 20 ? 2 ** 10 : 2 ** 20)).toFixed(1)} ${bytes < 2 ** 20 ? "KiB" : "MiB"}`);
  assert.deepEqual(complaints, []);
});

test("the report of 100,000 files draws only what can be seen", async () => {
  const scenes = Array.from({ length: 100 }, (_, scene) => {
    mkdirSync(join(folder, "many", `${scene}`), { recursive: true });
    const files = Array.from({ length: 999 }, (_, file) => `${scene}/${file}.material.json`);
    files.forEach((file, index) => writeFileSync(join(folder, "many", file), `{}${" ".repeat(index % (scene + 1))}`));
    writeFileSync(join(folder, "many", `${scene}.scene.json`), JSON.stringify({ preload: files.slice(1) }));
    return `s${scene} = "${scene}.scene.json"`;
  });
  writeFileSync(join(folder, "many/hitchless.toml"), `[scenes]\n${scenes.join("\n")}`);
  const { page, complaints, column } = await openReport("many");
  assert.match(await page.locator("#totals").textContent(), /^100,001 files.*Nothing uses 100 files/);
  assert.ok((await page.locator("*").count()) < 10_000);
  await page.getByLabel("Part of a path").fill("42/998.");
  assert.deepEqual([await column(5), complaints], [["42.scene.json"], []]);
});
