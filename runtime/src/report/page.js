// @ts-check
"use strict";

/**
 * @typedef {{expected: string[], actual: string[], least: number, greatest: number}} Pictures
 * @typedef {{result: string, shape: number[], rows: string[]}} HeatMap
 * @typedef {{median: number, spread: number, bytes: number}} Times
 * @typedef {{function: string, case: string, kernel: Times, against: Times | null, against_name?: string | null}} Timing
 * @typedef {{file: string, path: string | null, hash: string, lines: Record<string, number>,
 *   branches: Record<string, number[][]>}} FileCoverage
 * @typedef {{suite: string, name: string, test: string, device: string, status: string, cases: number,
 *   reason?: string, kind?: string, message?: string, note?: string, files?: string[], heat_map?: HeatMap,
 *   files_case?: string, map_case?: string, reported_at?: number, coverage?: FileCoverage[],
 *   known_failure?: {kind: string, reason?: string | null},
 *   pictures?: Pictures, timing?: Timing, worst?: {result: string, error: number, allowed: number}}} Test
 * @typedef {{label: string, name: string, version: string}} Device
 * @typedef {{file: string, line: number, edit: string, source: string, survived: boolean}} Mutant
 */

const ROWS_PER_PAGE = 200;
/** Runs merge into one folder, so a result that is this many seconds older than the latest shows its date. */
const STALE_AFTER = 3600;
const STATUSES = ["passed", "failed", "ignored"];

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {{devices: Device[], tests: Test[], mutants: Mutant[], sources?: Record<string, string>}} */
const results = JSON.parse(byId("results").textContent ?? "");
const places = [...new Set(results.tests.map((test) => test.device))].sort();
const hasSeveralSuites = results.tests.some((test) => test.suite !== results.tests[0].suite);
const latest = results.tests.reduce((most, test) => Math.max(most, test.reported_at ?? 0), 0);
let page = 0;

/**
 * Strings become text nodes, so nothing in the results is ever read as markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @param {string[]} titles */
const heading = (titles) => make("thead", {}, make("tr", {}, ...titles.map((title) => make("th", {}, title))));

/** @param {string} name It may then wrap after each `::`. */
const breakable = (name) => name.split(/(?<=::)/).flatMap((part) => [part, make("wbr", {})]);

/** @param {Test[]} tests @param {string} status */
const count = (tests, status) => tests.filter((test) => test.status === status).length;

/** @param {number} seconds */
const date = (seconds) => new Date(1000 * seconds).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {number} value */
const short = (value) =>
  value !== 0 && Math.abs(value) < 1e-3 ? value.toExponential(1) : String(Number(value.toPrecision(3)));

/**
 * @param {string[][]} colours One for each cell, row by row.
 * @param {string} caption
 */
function picture(colours, caption) {
  const [width, height] = [colours[0].length, colours.length];
  const canvas = make("canvas", { width, height });
  canvas.style.width = `${width * Math.max(2, Math.min(24, Math.floor(320 / Math.max(width, height))))}px`;
  const pen = canvas.getContext("2d");
  colours.forEach((row, y) => {
    row.forEach((colour, x) => {
      if (!pen) return;
      pen.fillStyle = colour;
      pen.fillRect(x, y, 1, 1);
    });
  });
  return make("figure", {}, canvas, make("figcaption", {}, caption));
}

/** @param {string[]} rows Two hexadecimal digits for each cell, or `--`. */
const greys = (rows) =>
  rows.map((row) => (row.match(/../g) ?? []).map((cell) => (cell === "--" ? "#d633c8" : `#${cell.repeat(3)}`)));

/** @param {HeatMap} map @param {Pictures | undefined} pictures @param {string | undefined} shownCase */
function heatMap(map, pictures, shownCase) {
  /** @param {number} level */
  const heat = (level) => (level === 0 ? "#e8eef2" : `hsl(${54 - 6 * level} 95% ${68 - 3 * level}%)`);
  const figures = [picture(map.rows.map((row) => [...row].map(Number).map(heat)), "difference")];
  let legend = `${map.result}, shape ${map.shape.join(" × ")}${shownCase ? `, in the larger case ${shownCase}` : ""}.`;
  legend += ` In the difference, grey is right and red is the largest error.`;
  if (pictures) {
    const { expected, actual, least, greatest } = pictures;
    figures.unshift(picture(greys(expected), "expected"), picture(greys(actual), "actual"));
    legend += ` In the others, black is ${short(least)} or less, white is ${short(greatest)} or more,`;
    legend += " and pink is unwritten or not finite.";
  }
  const row = make("div", { className: "pictures" }, ...figures);
  return make("div", { className: "heat-map" }, row, make("p", {}, make("small", {}, legend)));
}

/** @param {Test | undefined} test */
function cell(test) {
  if (!test) return make("td", {});
  const shown = make("td", { title: `${test.name}: ${test.cases} cases` });
  shown.dataset.device = test.device;
  shown.append(make("span", { className: test.status }, test.kind ?? test.status));
  if (test.worst) {
    const { error, allowed } = test.worst;
    shown.append(make("meter", { title: "worst error, of what is allowed", max: 1, high: 0.8, value: allowed > 0 ? error / allowed : 0 }));
    shown.append(make("small", {}, `worst ${short(error)} of ${short(allowed)}`));
  }
  const ran = test.reported_at ?? 0;
  if (latest - ran > STALE_AFTER) shown.append(make("small", {}, ran ? `from ${date(ran)}` : "from an earlier run"));
  if (test.reason) shown.append(make("small", {}, test.reason));
  if (test.known_failure) {
    const { kind, reason } = test.known_failure;
    shown.append(make("small", {}, `known failure (${kind})${reason ? `: ${reason}` : ""}`));
  }
  return shown;
}

/** @param {Test} test @param {boolean} open */
function detail(test, open) {
  const text = test.message ?? test.note ?? "";
  const summary = make("summary", {}, make("small", {}, `on ${test.device}`, make("span", {}, `: ${text.split("\n")[0]}`)));
  const [headline, ...rest] = text.split("\n");
  const body = make("details", { open }, summary, make("pre", { className: "headline" }, headline));
  if (test.heat_map) body.append(heatMap(test.heat_map, test.pictures, test.map_case));
  body.append(make("pre", {}, rest.join("\n")));
  if (test.files?.length) body.append(make("p", {}, make("small", {}, `Buffers of the case ${test.files_case ?? "above"}:`)));
  for (const file of test.files ?? []) {
    const href = `./${file.split("/").map(encodeURIComponent).join("/")}`;
    body.append(make("a", { href }, file.slice(file.lastIndexOf("/") + 1)));
  }
  return make("tr", { className: "detail" }, make("td", { colSpan: places.length + 1 }, body));
}

/** The tests that pass the filter, grouped into rows, those with a failure first. */
function rows() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  /** @type {Map<string, Test[]>} */
  const groups = new Map();
  for (const test of results.tests) {
    const text = [test.suite, test.name, test.kind, test.reason].join(" ").toLowerCase();
    if (!words.every((word) => text.includes(word))) continue;
    const key = `${test.suite} ${test.test}`;
    groups.set(key, [...(groups.get(key) ?? []), test]);
  }
  const status = byId("status").value;
  const kept = [...groups.values()].filter((tests) => !status || count(tests, status) > 0);
  const { compare } = new Intl.Collator("en", { numeric: true });
  kept.sort(([a], [b]) => compare(a.suite, b.suite) || compare(a.test, b.test));
  return kept.sort((a, b) => Math.sign(count(b, "failed")) - Math.sign(count(a, "failed")));
}

function drawMatrix() {
  const all = rows();
  const first = page * ROWS_PER_PAGE;
  const shown = all.slice(first, first + ROWS_PER_PAGE);
  const body = make("tbody", {});
  for (const tests of shown) {
    const name = make("th", {}, ...breakable(tests[0].test));
    if (hasSeveralSuites) name.append(make("div", { className: "suite" }, ...breakable(tests[0].suite)));
    body.append(make("tr", {}, name, ...places.map((place) => cell(tests.find((test) => test.device === place)))));
    // The devices mostly fail alike, so only the first failure starts open.
    const firstFailed = tests.find((test) => test.status === "failed");
    body.append(...tests.filter((test) => test.message ?? test.note).map((test) => detail(test, test === firstFailed)));
  }
  byId("matrix").replaceChildren(heading(["test", ...places]), body);
  byId("position").textContent = all.length ? `rows ${first + 1} to ${first + shown.length} of ${all.length}` : "no rows";
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + ROWS_PER_PAGE >= all.length;
}

function drawSummary() {
  byId("totals").textContent = STATUSES.map((status) => `${count(results.tests, status)} ${status}`).join(", ");
  if (latest) byId("date").textContent = `Latest run: ${date(latest)}`;
  /** @param {string} place */
  const row = (place) => {
    const tests = results.tests.filter((test) => test.device === place);
    const device = results.devices.find((known) => known.label === place);
    const counts = STATUSES.map((status) => {
      const found = count(tests, status);
      return make("td", { className: found ? status : "" }, String(found));
    });
    return make("tr", {}, make("th", {}, place, " ", make("small", {}, device?.name ?? "")), ...counts);
  };
  byId("devices").append(heading(["device", ...STATUSES]), make("tbody", {}, ...places.map(row)));

  if (results.mutants.length === 0) return;
  const survivors = results.mutants.filter((mutant) => mutant.survived);
  const title = `Mutants: ${results.mutants.length - survivors.length} killed, ${survivors.length} survived`;
  /** @param {Mutant} mutant */
  const survivor = ({ file, line, edit, source }) =>
    make("tr", {}, make("th", {}, `${file}:${line}`), make("td", {}, edit), make("td", {}, make("code", {}, source)));
  byId("mutants").append(make("h2", {}, title), make("table", {}, make("tbody", {}, ...survivors.map(survivor))));
}

/** @param {number} seconds */
const duration = (seconds) =>
  seconds >= 1 ? `${short(seconds)} s` : seconds >= 1e-3 ? `${short(seconds * 1e3)} ms` : `${short(seconds * 1e6)} µs`;

/** @param {{label: string, times: Times, style: string}[]} bars */
function chart(bars) {
  bars.sort((a, b) => a.times.median - b.times.median);
  const longest = bars.reduce((most, { times }) => Math.max(most, times.median + times.spread / 2), 0);
  /** @param {number} seconds */
  const share = (seconds) => `${(100 * seconds) / longest}%`;
  const grid = make("div", { className: "chart" });
  for (const { label, times, style } of bars) {
    const [bar, whisker] = [make("div", { className: `bar ${style}` }), make("div", { className: "whisker" })];
    bar.style.width = share(times.median);
    whisker.style.left = share(Math.max(0, times.median - times.spread / 2));
    whisker.style.width = share(times.spread);
    const rate = make("small", {}, `${short(times.bytes / times.median / 1e9)} GB/s`);
    const track = make("div", { className: "track" }, bar, whisker);
    grid.append(make("code", {}, ...breakable(label)), track, make("span", {}, duration(times.median), " ", rate));
  }
  return grid;
}

/** A chart for each function and device, with the fastest variant first. */
function drawTimes() {
  /** @type {Map<string, {test: Test, timing: Timing}[]>} */
  const groups = new Map();
  for (const test of results.tests) {
    if (!test.timing) continue;
    const key = `${test.suite} ${test.timing.function} ${test.device}`;
    groups.set(key, [...(groups.get(key) ?? []), { test, timing: test.timing }]);
  }
  if (groups.size === 0) return;
  const legend = "A bar is the median time on the device. Its line shows the spread: the width of the middle half of the times.";
  byId("times").append(make("h2", {}, "Times"), make("small", {}, legend));
  for (const variants of groups.values()) {
    const { test: first, timing: shared } = variants[0];
    const sharesCase = variants.every(({ timing }) => timing.case === shared.case);
    const bars = variants.map(({ test, timing }) => {
      const label = (test.test.slice(timing.function.length + 2) || test.test) + (sharesCase ? "" : ` (${timing.case})`);
      return { label, times: timing.kernel, style: test.kind === "slower" ? "failed" : "passed" };
    });
    // The variants mostly share their reference, which then gets one bar.
    const references = new Map(variants.map(({ timing }) => {
      const label = `${timing.against_name ?? "against"}${sharesCase ? "" : ` (${timing.case})`}, the reference`;
      return [label, timing.against];
    }));
    for (const [label, times] of references) if (times) bars.push({ label, times, style: "against" });
    const title = make("h3", {}, `${shared.function} on ${first.device} `, make("small", {}, sharesCase ? shared.case : ""));
    byId("times").append(title, chart(bars));
  }
}

/** The counts of each file, added up over the tests. */
function mergedCoverage() {
  /** @type {Map<string, FileCoverage>} */
  const files = new Map();
  for (const part of results.tests.flatMap((test) => test.coverage ?? [])) {
    const key = `${part.path ?? part.file} ${part.hash}`;
    const sum = files.get(key) ?? { ...part, lines: {}, branches: {} };
    files.set(key, sum);
    for (const [line, runs] of Object.entries(part.lines)) sum.lines[line] = (sum.lines[line] ?? 0) + runs;
    for (const [line, branches] of Object.entries(part.branches)) {
      const ours = (sum.branches[line] ??= []);
      branches.forEach((went, nth) => (ours[nth] = went.map((runs, way) => runs + (ours[nth]?.[way] ?? 0))));
    }
  }
  return [...files.values()].sort((a, b) => a.file.localeCompare(b.file));
}

/** @param {FileCoverage} file */
function annotatedSource(file) {
  const lines = (results.sources?.[file.hash] ?? "").trimEnd().split("\n").map((text, index) => {
    const runs = file.lines[index + 1];
    const isOneWay = file.branches[index + 1]?.some((went) => went.includes(0));
    const className = runs === 0 ? "unrun" : runs && isOneWay ? "one-way" : "";
    const margin = `${String(index + 1).padStart(5)} ${(runs === undefined ? "" : short(runs)).padStart(10)}  `;
    return make("div", { className }, make("small", {}, margin), text);
  });
  return make("pre", { className: "source" }, ...lines);
}

function drawCoverage() {
  const files = mergedCoverage();
  if (files.length === 0) return;
  const legend = "Each line shows how often it ran. Red never ran, and yellow has a branch that went only one way.";
  byId("coverage").append(make("h2", {}, "Coverage"), make("small", {}, legend));
  for (const file of files) {
    const counts = Object.values(file.lines);
    const run = counts.filter((runs) => runs > 0).length;
    const share = make("span", { className: run < counts.length ? "failed" : "passed" }, `${run} of ${counts.length} lines`);
    const summary = make("summary", {}, make("code", {}, file.file), make("meter", { max: counts.length, value: run }), share);
    byId("coverage").append(make("details", { open: run < counts.length }, summary, annotatedSource(file)));
  }
}

/** @param {string} id @param {string} event @param {() => number} nextPage */
function turnOn(id, event, nextPage) {
  byId(id).addEventListener(event, () => {
    page = nextPage();
    drawMatrix();
  });
}

turnOn("filter", "input", () => 0);
turnOn("status", "change", () => 0);
turnOn("previous", "click", () => page - 1);
turnOn("next", "click", () => page + 1);
drawSummary();
drawTimes();
drawCoverage();
drawMatrix();
