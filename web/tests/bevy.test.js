// The Bevy plugin's game in a real browser. `scripts/web bevy` builds it and runs this.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { PNG } from "pngjs";

import { cook, launch, site, withPage } from "./browser.js";

/** How many pixels show the lamps, the worm and the floor's dark tiles. */
function count(screenshot) {
  const { data } = PNG.sync.read(screenshot);
  const found = { lamps: 0, worm: 0, tiles: 0 };
  for (let at = 0; at < data.length; at += 4) {
    const [r, g, b] = data.subarray(at, at + 3);
    found.lamps += r > 240 && g > 210 && b < 110;
    found.worm += r > g + 50 && g > b + 20;
    found.tiles += g > r + 35 && g > b + 30;
  }
  return found;
}

for (const form of ["raw", "cooked"]) {
  test(`the game is played from ${form} files`, async (t) => {
    const mounts = {};
    if (form === "cooked") {
      mounts["/assets/"] = join(site, "cooked");
      cook(join(site, "assets"), mounts["/assets/"], ["."]);
    }
    const browser = await launch();
    t.after(() => browser.close());
    await withPage(browser, { mounts }, async (page, url, complaints) => {
      const heard = (words) => page.waitForEvent("console", (message) => message.text().includes(words));
      await Promise.all([heard("press Space"), page.goto(url)]);
      await page.click("canvas");
      await Promise.all([heard("a lamp is placed"), page.keyboard.down("Space")]);
      // The yard and the worm are two scenes, and each appears when it is ready.
      const isWhole = ({ lamps, worm, tiles }) => lamps > 300 && worm > 300 && tiles > 3000;
      const look = async () => count(await page.screenshot({ path: join(site, `${form}.png`) }));
      let found = await look();
      for (let tries = 0; tries < 20 && !isWhole(found); tries++) {
        found = await look();
      }
      assert.ok(isWhole(found), JSON.stringify(found));
      assert.deepEqual(complaints.filter((text) => /panicked|ERROR/.test(text)), []);
    });
  });
}
