// Draws the report of `hitchless check`. Names come from a game's files, so they only ever become text.

/** @typedef {[path: string, disk: number, gpu: number, state: string, parts: number[], links: number[]]} Row */
/** @typedef {{title: string, files: Row[], scenes: [string, number][], knows_unused: boolean, errors: string[], warnings: string[]}} Data */
/** @typedef {{path: string, kind: string, disk: number, gpu: number, state: string, parts: number[], users: string[]}} File */
/** @typedef {{name: string, files: File[], disk: number, gpu: number}} Group */
/** @typedef {{x: number, y: number, width: number, height: number}} Box */

const ROWS_AT_ONCE = 200;
/** Of findings, of scenes in the menu, and of one file's users. */
const MOST_LISTED = 1000;
/** In square pixels. What would be smaller is drawn as one rest. */
const SMALLEST_FILE = 120;
const SMALLEST_GROUP = 1200;
const HEADING = 18;

/** @type {[kind: string, endings: RegExp, color: string][]} */
const KINDS = [
  ["picture", /\.(png|jpe?g|webp|ktx2?|dds|hdr|exr|tga|bmp|basis|gif|qoi)$/i, "#7fb8e6"],
  ["model", /\.(glb|gltf|bin|fbx|obj|mtl|r16|raw)$/i, "#f0b35c"],
  ["sound", /\.(wav|ogg|oga|opus|mp3|flac)$/i, "#8fd19e"],
  ["scene", /\.(scene|prefab|material)\.json$/i, "#d4a5e0"],
  ["other", /^/, "#c4c7cc"],
];

/** @type {[label: string, key: (file: File) => string | number][]} */
const COLUMNS = [
  ["File", (file) => file.path],
  ["Kind", (file) => file.kind],
  ["Disk", (file) => file.disk],
  ["GPU", (file) => file.gpu],
  ["Used by", (file) => file.users.length],
];

/** @param {string} selector */
function find(selector) {
  return /** @type {HTMLInputElement} */ (document.querySelector(selector));
}

/** @param {Element} parent @param {string} tag */
function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

/** @param {number} bytes */
function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** @param {number} number @param {string} thing */
function count(number, thing) {
  return `${number.toLocaleString("en")} ${thing}${number === 1 ? "" : "s"}`;
}

/** @param {string} name @param {File[]} files @returns {Group} */
function groupOf(name, files) {
  return { name, files, disk: files.reduce((sum, it) => sum + it.disk, 0), gpu: files.reduce((sum, it) => sum + it.gpu, 0) };
}

/** @param {Group} group */
function describe({ files, disk, gpu }) {
  return `${count(files.length, "file")}, ${size(disk)} on disk, ${size(gpu)} on the GPU`;
}

/** @type {Data} */
const data = JSON.parse(find("#data").textContent ?? "");
/** @type {File[]} */
const files = data.files.map(([path, disk, gpu, state, parts]) => {
  return { path, kind: KINDS.find(([, endings]) => endings.test(path))?.[0] ?? "", disk, gpu, state, parts, users: [] };
});
for (const [path, , , , parts, links] of data.files) {
  new Set([...parts, ...links]).forEach((used) => files[used].users.push(path));
}
const isUnused = (/** @type {File} */ file) => file.state.includes("unused");

/** Each scene in use with all that loads with it, and then the rest. */
function makeGroups() {
  const inScenes = new Set();
  const scenes = data.scenes.filter(([, top]) => !isUnused(files[top])).map(([name, top]) => {
    // A set's loop also visits what is added to it.
    const own = new Set([files[top]]);
    own.forEach((file) => file.parts.forEach((part) => own.add(files[part])));
    own.forEach((file) => inScenes.add(file));
    return groupOf(name, [...own]);
  });
  const others = files.filter((file) => !inScenes.has(file));
  const rest = [groupOf("(in no scene)", others.filter((file) => !isUnused(file))), groupOf("(unused)", others.filter(isUnused))];
  return [...scenes, ...rest].filter((group) => group.files.length > 0).sort((a, b) => b.disk - a.disk);
}

const everything = groupOf("", files);
const groups = makeGroups();
/** @type {{group?: Group, column: number, isDescending: boolean, rows: number}} */
const view = { column: 2, isDescending: true, rows: ROWS_AT_ONCE };

/**
 * Fills a box with one part for each size, row by row, and ends a row when one more would make its parts less square.
 * @param {number[]} sizes Largest first, except perhaps the last.
 * @param {Box} box
 */
function layOut(sizes, { x, y, width, height }) {
  const scale = (width * height) / sizes.reduce((sum, it) => sum + it, 0);
  const areas = sizes.map((it) => it * scale);
  /** @type {Box[]} */
  const boxes = [];
  while (boxes.length < areas.length) {
    const [first, side, isColumn] = [boxes.length, Math.min(width, height), width >= height];
    const worstShape = (/** @type {number} */ sum, /** @type {number} */ last) => Math.max((side ** 2 * areas[first]) / sum ** 2, sum ** 2 / (side ** 2 * areas[last]));
    let [end, sum] = [first + 1, areas[first]];
    while (end < areas.length && worstShape(sum + areas[end], end) <= worstShape(sum, end - 1)) {
      sum += areas[end++];
    }
    const depth = sum / side;
    let along = 0;
    for (const length of areas.slice(first, end).map((area) => area / depth)) {
      boxes.push(isColumn ? { x, y: y + along, width: depth, height: length } : { x: x + along, y, width: length, height: depth });
      along += length;
    }
    [x, y, width, height] = isColumn ? [x + depth, y, width - depth, height] : [x, y + depth, width, height - depth];
  }
  return boxes;
}

/**
 * Gives a box to each item that is large enough to see, and one to all the others.
 * @template {File | Group} T
 * @param {T[]} items @param {"disk" | "gpu"} measure @param {Box} box @param {number} smallest
 * @returns {{box: Box, items: T[], bytes: number}[]}
 */
function share(items, measure, box, smallest) {
  const sorted = items.filter((it) => it[measure] > 0).sort((a, b) => b[measure] - a[measure]);
  const sum = (/** @type {T[]} */ some) => some.reduce((total, it) => total + it[measure], 0);
  const least = (smallest * sum(sorted)) / (box.width * box.height);
  const shown = sorted.filter((it) => it[measure] >= least).map((it) => [it]);
  const parts = [...shown, sorted.slice(shown.length)].filter((part) => part.length > 0);
  return layOut(parts.map(sum), box).map((place, index) => ({ box: place, items: parts[index], bytes: sum(parts[index]) }));
}

/** @param {string} className @param {Box} box @param {string} label @param {string} title @param {() => void} onclick */
function addTile(className, { x, y, width, height }, label, title, onclick) {
  const tile = add(find("#map"), "div", width > 44 && height > 16 ? label : "", className);
  Object.assign(tile.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
  return Object.assign(tile, { title, onclick });
}

function drawMap() {
  const [map, measure] = [find("#map"), find("#measure").value === "gpu" ? /** @type {const} */ ("gpu") : /** @type {const} */ ("disk")];
  map.replaceChildren();
  const whole = { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight };
  for (const { box, items, bytes } of share(view.group ? [view.group] : groups, measure, whole, SMALLEST_GROUP)) {
    const group = items.length === 1 ? items[0] : groupOf(count(items.length, "small scene"), [...new Set(items.flatMap((it) => it.files))]);
    addTile("group", box, `${group.name.replace(/^.*\/|\.scene\.json$/g, "")}  ${size(bytes)}`, `${group.name}\n${describe(group)}`, () => show(view.group ? undefined : group));
    const inside = { x: box.x + 2, y: box.y + HEADING, width: box.width - 4, height: box.height - HEADING - 2 };
    for (const part of inside.width > 0 && inside.height > 0 ? share(group.files, measure, inside, SMALLEST_FILE) : []) {
      const only = part.items.length === 1 ? part.items[0] : undefined;
      const name = only?.path ?? count(part.items.length, "small file");
      const onclick = () => (view.group ? search(only?.path ?? "") : show(group));
      const label = `${name.split("/").at(-1)}${part.box.height > 34 ? "\n " : "  "}${size(part.bytes)}`;
      const tile = addTile("file", part.box, label, `${name}\n${size(part.bytes)}`, onclick);
      const kind = part.items.every((it) => it.kind === part.items[0].kind) ? part.items[0].kind : "other";
      tile.style.background = KINDS.find(([it]) => it === kind)?.[2] ?? "";
    }
  }
  if (!map.firstChild) add(map, "p", "Nothing here takes any room.", "note");
}

/** @param {Element} cell @param {File} file */
function addUsers(cell, { users }) {
  if (users.length <= 2) {
    cell.textContent = users.join(", ");
    return;
  }
  const details = add(cell, "details");
  add(details, "summary", `${users[0]} and ${(users.length - 1).toLocaleString("en")} more`);
  details.addEventListener("toggle", () => users.slice(1, MOST_LISTED).forEach((user) => add(details, "div", user)), { once: true });
}

function drawTable() {
  const [wanted, onlyUnused, key] = [find("#search").value.toLowerCase(), find("#unused").checked, COLUMNS[view.column][1]];
  const chosen = (view.group ?? everything).files.filter((it) => (!onlyUnused || isUnused(it)) && it.path.toLowerCase().includes(wanted));
  chosen.sort((a, b) => (view.isDescending ? -1 : 1) * (Number(key(a) > key(b)) - Number(key(a) < key(b))));
  const body = find("tbody");
  body.replaceChildren();
  for (const file of chosen.slice(0, view.rows)) {
    const row = add(body, "tr");
    const name = add(row, "td", file.path);
    if (file.state) add(name, "span", ` (${file.state})`, file.state.includes("failed") ? "error" : "note");
    [file.kind, size(file.disk), file.gpu ? size(file.gpu) : ""].forEach((text) => add(row, "td", text));
    addUsers(add(row, "td"), file);
  }
  document.querySelectorAll("th").forEach((heading, column) => {
    heading.ariaSort = column !== view.column ? null : view.isDescending ? "descending" : "ascending";
  });
  find("#count").textContent = describe(groupOf("", chosen));
  find("#more").hidden = chosen.length <= view.rows;
}

/** @param {string} text */
function search(text) {
  [find("#search").value, view.rows] = [text, ROWS_AT_ONCE];
  drawTable();
}

/** @param {Group | undefined} group */
function show(group) {
  const listed = groups.slice(0, MOST_LISTED);
  const choices = [undefined, ...listed, ...(group && !listed.includes(group) ? [group] : [])];
  const menu = find("#group");
  menu.replaceChildren(...choices.map((it, index) => new Option(it?.name ?? "all scenes", `${index}`, false, it === group)));
  menu.onchange = () => show(choices[Number(menu.value)]);
  view.group = group;
  drawMap();
  search("");
}

document.title = find("h1").textContent = data.title ? `What ${data.title} loads` : "What the game loads";
const unused = data.knows_unused ? ` Nothing uses ${describe(groupOf("", files.filter(isUnused)))}.` : "";
find("#totals").textContent = `${describe(everything)}.${unused}`;
find("#unused").disabled = !data.knows_unused;
find("#findings summary").textContent = `${count(data.errors.length, "error")}, ${count(data.warnings.length, "warning")}`;
find("#findings").toggleAttribute("open", data.errors.length > 0 && data.errors.length <= 10);
data.errors.slice(0, MOST_LISTED).forEach((text) => add(find("#findings ul"), "li", `error: ${text}`, "error"));
data.warnings.slice(0, MOST_LISTED).forEach((text) => add(find("#findings ul"), "li", `warning: ${text}`));
for (const [kind, , color] of KINDS) {
  const entry = add(find("#legend"), "span");
  add(entry, "i").style.background = color;
  entry.append(kind);
}
COLUMNS.forEach(([label], column) => {
  add(add(find("thead tr"), "th"), "button", label).onclick = () => {
    [view.column, view.isDescending] = [column, column === view.column ? !view.isDescending : column >= 2];
    drawTable();
  };
});
find("#search").oninput = find("#unused").onchange = () => search(find("#search").value);
find("#more").onclick = () => {
  view.rows += 5 * ROWS_AT_ONCE;
  drawTable();
};
find("#measure").onchange = window.onresize = drawMap;
show(undefined);

export {};
