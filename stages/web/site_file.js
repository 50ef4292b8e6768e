// Reading, checking and writing site.toml. A site is the file's tables, as plain objects.

// As much of TOML as a site has: tables, dotted keys, strings, numbers, dates and arrays.
function parseToml(text) {
  const pattern = /\s+|#.*|("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|\d{4}-\d\d-\d\d[T ]\d[\w:.+-]*|[\w.:+-]+|.)/g;
  const tokens = [...text.matchAll(pattern)].map((match) => match[1]).filter(Boolean).reverse();
  const fail = (token) => { throw new Error(`it has ${token ?? "no more"} where that cannot be`); };
  const skip = (mark) => tokens.at(-1) === mark && tokens.pop();
  const need = (mark) => skip(mark) || fail(tokens.at(-1));
  const string = (token) => (token[0] === '"' ? JSON.parse(token) : token.slice(1, -1));
  const blank = () => Object.create(null);
  const inside = (table, keys) => keys.reduce((outer, key) => outer[key] ??= blank(), table);
  function keys(end) {
    const found = [];
    while (!skip(end)) {
      const token = tokens.pop() ?? fail();
      found.push(...(/^["']/.test(token) ? [string(token)] : token.split(".").filter(Boolean)));
    }
    return found;
  }
  function entry(table) {
    const path = keys("=");
    inside(table, path.slice(0, -1))[path.at(-1)] = value();
  }
  function several(end, read) {
    while (!skip(end)) { read(); if (tokens.at(-1) !== end) need(","); }
  }
  function value() {
    const token = tokens.pop() ?? fail(), items = [], table = blank();
    if (token === "[") return several("]", () => items.push(value())), items;
    if (token === "{") return several("}", () => entry(table)), table;
    if (/^["']./.test(token)) return string(token);
    if (/^(true|false)$/.test(token)) return token === "true";
    if (/^\d{4}-/.test(token)) return token;
    return isNaN(token.replaceAll("_", "")) ? fail(token) : Number(token.replaceAll("_", ""));
  }
  const site = blank();
  for (let table = site; tokens.length;) {
    if (skip("[")) table = inside(site, keys("]")); else entry(table);
  }
  return site;
}

function siteToml({ zones, lines, ignore, ground, start, ...values }) {
  // JSON's escapes are also TOML's, but TOML does not allow a bare DEL.
  const quoted = (text) => JSON.stringify(text.toWellFormed()).replaceAll("\x7f", "\\u007f");
  const pairs = (table, key) => Object.entries(table).map(([name, own]) => `${key(name)} = ${text(own)}`);
  const text = (value) => (typeof value === "string" ? quoted(value)
    : Array.isArray(value) ? `[${value.map(text).join(", ")}]`
      : typeof value === "object" ? `{ ${pairs(value, quoted).join(", ")} }` : value);
  const tables = Object.entries({ zones, lines, ignore, ground }).filter(([, table]) => table)
    .map(([name, table]) => [`[${name}]`, ...pairs(table, name === "ground" ? String : quoted)]);
  const head = [...pairs(values, String), ...(start ? [`start = ${start}`] : [])];
  return `${[head, ...tables].map((own) => own.join("\n")).join("\n\n")}\n`;
}

const sideOf = (a, b, c) => Math.sign((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]));

function zoneProblem(points) {
  const parts = ([a, b], [c, d]) => sideOf(a, b, c) * sideOf(a, b, d) < 0;
  const edges = points.map((point, at) => [point, points[(at + 1) % points.length]]);
  if (edges.some((one) => edges.some((other) => parts(one, other) && parts(other, one)))) {
    return "has edges that cross. Drag its corners into order.";
  }
  return edges.some(([a, b]) => points.some((c) => sideOf(a, b, c))) ? "" : "has no area. Drag a corner.";
}

// It fits a homography to normalised points by least squares, and allows a little less than `run`.
function groundProblem({ pixels, metres }) {
  if (pixels.length < 4) return "The ground needs four points or more.";
  if (!metres.flat().every((value) => Math.abs(value) < 1e8)) return "Give each ground point its metres.";
  const [from, to] = [metres, pixels].map((points) => {
    const centred = points.map((p) => p.map((v, axis) => v - points.reduce((s, q) => s + q[axis], 0) / points.length));
    const scale = Math.hypot(...centred.flat()) / Math.sqrt(2 * points.length) || 1;
    return centred.map((point) => point.map((value) => value / scale));
  });
  const rows = from.flatMap(([x, y], at) => {
    const [u, v] = to[at];
    return [[x, y, 1, 0, 0, 0, -u * x, -u * y, u], [0, 0, 0, x, y, 1, -v * x, -v * y, v]];
  });
  const normal = [...Array(8).keys()].map((i) => rows[0].map((_, j) => rows.reduce((s, r) => s + r[i] * r[j], 0)));
  const flat = "The ground's points repeat or lie in a line. Give four that span an area.";
  for (const [i, pivot] of normal.entries()) {
    if (pivot[i] < 1e-6) return flat;
    for (const row of normal.filter((other) => other !== pivot)) {
      const factor = row[i] / pivot[i];
      pivot.forEach((value, j) => { row[j] -= factor * value; });
    }
  }
  const [a, b, c, d, e, f, g, h] = normal.map((row, i) => row[8] / row[i]);
  const determinant = a * (e - f * h) - b * (d - f * g) + c * (d * h - e * g);
  if (Math.abs(determinant) < 1e-3 * Math.hypot(a, b, c, d, e, f, g, h, 1) ** 3) return flat;
  const depths = from.map(([x, y]) => g * x + h * y + 1);
  if (depths.some((depth) => depth <= 0)) return "The ground's metres are in another order than its points.";
  const misses = from.map(([x, y], at) => Math.hypot(
    (a * x + b * y + c) / depths[at] - to[at][0], (d * x + e * y + f) / depths[at] - to[at][1]));
  const extents = [0, 1].map((axis) => to.map((point) => point[axis])).map((v) => Math.max(...v) - Math.min(...v));
  return Math.max(...misses) < 0.04 * Math.max(...extents) ? "" : "The ground's points fit no flat ground. Check their metres.";
}

function startProblem(start, videos) {
  const [, date, time] = /^((?:19|2[01])\d\d-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(\.\d+)?(Z|[-+][01]\d:[0-5]\d)?$/.exec(start) ?? [];
  if (!(date > "1901" && new Date(`${date}T${time}Z`).toJSON()?.startsWith(date))) {
    return "Write the clock as in 2026-05-01T14:00:00.";
  }
  return videos > 1 ? `A clock is one video's, and this site is for ${videos}. Leave it empty.` : "";
}
