// Opens pages of the built site in headless Chromium.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { chromium } from "playwright-core";

import { serve } from "../serve.js";

export const site = process.env.HITCHLESS_SITE;
export const corpus = process.env.HITCHLESS_CORPUS;

export function rows(table) {
  return readFileSync(join(corpus, table), "utf8").trim().split("\n").slice(1).map((line) => line.split("\t"));
}

/** Cooks for the web with the program that `scripts/web` names. */
export function cook(root, out, paths) {
  execFileSync(process.env.HITCHLESS_PROGRAM, ["cook", "--target", "web", "--root", root, "--out", out, ...paths]);
}

export function launch() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  const args = ["--enable-unsafe-webgpu", "--enable-unsafe-swiftshader", "--enable-features=Vulkan", "--use-vulkan=swiftshader", "--use-angle=swiftshader"];
  return chromium.launch({ executablePath, args: [...args, "--disable-background-networking", "--disable-quic"] });
}

const blank = (_, response) => response.setHeader("Content-Type", "text/html").end('<link rel="icon" href="data:,"><canvas></canvas>');

/** Runs `body` with a page, the site's URL, and the list of what its console has complained of. */
export async function withPage(browser, { isolated = false, mounts = {} }, body) {
  const server = await serve({ "/blank": blank, ...mounts, "/corpus/": corpus, "/": site }, isolated);
  const page = await browser.newPage({ viewport: { width: 480, height: 270 } });
  const complaints = [];
  page.setDefaultTimeout(120_000);
  page.on("console", (message) => ["error", "warning"].includes(message.type()) && complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  try {
    return await body(page, server.url, complaints);
  } catch (error) {
    console.error(complaints);
    throw error;
  } finally {
    await page.close();
    server.close();
  }
}

/** Gives the page `probe`, and `load(paths)` for its report. */
export async function openProbe(page, url, { root = "corpus", webgl = false, budget = 4, timeout = 15_000, cooked = false }) {
  await page.goto(`${url}blank`);
  await page.evaluate(async ([root, webgl, budget, timeout, cooked]) => {
    const game = await (await import("/hitchless.js")).start({ plain: "plain/game.js", threads: "threads/game.js", workers: 2 });
    window.memory = (await game.default()).memory;
    window.probe = await game.Probe.open(document.querySelector("canvas"), root, webgl, budget, timeout, cooked);
    window.load = async (paths, enough = 1) => JSON.parse(await window.probe.load(paths, enough));
  }, [root, webgl, budget, timeout, cooked]);
}
