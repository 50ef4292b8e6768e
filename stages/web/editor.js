// Drawing a site on the stage that holds `layer`, with the panel of editor.html.
// `changed` is called with the site as text, or with null while `run` would refuse it.
function siteEditor(layer, changed = () => {}) {
  const COLOURS = ["#ffc400", "#00d6ff", "#ff6ec7", "#76e854", "#ff8a3d", "#b294ff", "#00e6b8"];
  const HINTS = {
    zone: "Click the corners of an area of the floor or road: a thing is where its feet are. " +
      "Click the first corner, or press Enter, to close it.",
    line: "Click its two ends. A thing crosses with the centre of its box.",
    ignore: "Click the corners of a television, a window or a tree. What stays within it gets no track.",
    ground: "Click four or more points on flat ground, far apart, and give each one's place in metres.",
  };
  const NORTH = { up: 0, right: 90, down: 180, left: 270 };
  const KEPT = ["camera", "timezone", "clock_offset", "fixed", "scale", "anchor", "individuals"];  // These have no fields, and stay.
  const svg = layer.ownerSVGElement, viewport = svg.closest(".viewport");
  let given, state, past, tool = "zone", draft = [], dragged, zoom = 1;
  const ofKind = (kind) => state.shapes.filter((shape) => shape.kind === kind);
  const colour = (shape) => (shape.metres ? "#f0f3f7" : COLOURS[state.shapes.indexOf(shape) % COLOURS.length]);
  const title = (shape) => shape.name ?? `${ofKind("ground").indexOf(shape) + 1}`;

  function stateOf(site) {
    const scaled = (point) => [0, 1].map((axis) => {
      const value = point[axis] * given.size[axis] / (site.size ?? given.size)[axis];
      if (!(value >= 0 && value <= given.size[axis])) throw new Error(`[${point}] is outside the frame`);
      return Number(value.toFixed(2));
    });
    const named = (kind) => Object.entries(site[kind === "ignore" ? kind : `${kind}s`] ?? {})
      .map(([name, points]) => ({ kind, name, points: points.map(scaled) }));
    const ground = (site.ground?.pixels ?? []).map((point, at) => (
      { kind: "ground", points: [scaled(point)], metres: site.ground.metres[at].map(String) }));
    return {
      shapes: [...named("zone"), ...named("line"), ...named("ignore"), ...ground],
      north: String(NORTH[String(site.north).toLowerCase()] ?? site.north ?? ""),
      start: site.start ?? "",
      kept: Object.fromEntries(KEPT.filter((key) => key in site).map((key) => [key, site[key]])),
    };
  }

  function site() {
    const table = (kind) => (ofKind(kind).length
      ? Object.fromEntries(ofKind(kind).map(({ name, points }) => [name.trim(), points])) : null);
    const ground = ofKind("ground");
    return {
      size: given.size, ...(state.north && { north: Number(state.north) }), ...state.kept,
      start: state.start.trim(), zones: table("zone"), lines: table("line"), ignore: table("ignore"),
      ground: ground.length ? {
        pixels: ground.map(({ points }) => points[0]), metres: ground.map(({ metres }) => metres.map(parseFloat)),
      } : null,
    };
  }

  function problem() {
    const places = state.shapes.filter((shape) => !shape.metres), { ground, start, north } = site();
    const names = places.map(({ name }) => name.toUpperCase().replace(/[\s_]+/g, " ").trim());
    if (draft.length) return `Finish the ${tool}, or press Escape.`;
    if (names.includes("")) return "Give each zone and line a name.";
    if (new Set(names).size < names.length) return "Give each zone and line its own name.";
    if (names.length > given.limits.places) return `Keep at most ${given.limits.places} zones and lines.`;
    for (const { kind, name, points } of places) {
      if (points.length > given.limits.points) return `${name} has over ${given.limits.points} points.`;
      if (Math.max(...points.flat()) <= 1) return `${name} lies in one pixel. Drag a point.`;
      if (kind !== "line" && zoneProblem(points)) return `${name} ${zoneProblem(points)}`;
      if (kind === "line" && (points.length !== 2 || `${points[0]}` === `${points[1]}`)) {
        return `${name} needs two different ends.`;
      }
    }
    if (!(Math.abs(north ?? 0) < 1e8)) return "Give north in degrees.";
    if (ground && state.kept.scale) return "This site has a scale. Delete the ground points.";
    return (ground && groundProblem(ground)) || (start && startProblem(start, given.videos)) || "";
  }

  function draw() {
    layer.replaceChildren();
    if (!given) return;
    const pixel = pixelOf(svg);
    for (const shape of [...state.shapes, { points: draft, name: "" }]) {
      const fill = shape.kind ? colour(shape) : "#fff", { points } = shape;
      drawn(layer, ["zone", "ignore"].includes(shape.kind) ? "polygon" : "polyline", { points: points.join(" "), fill, stroke: fill });
      for (const point of points) drawn(layer, "circle", { cx: point[0], cy: point[1], r: 7 * pixel, fill }).point = point;
      if (!shape.kind) continue;
      const around = shape.kind === "line" ? points.slice(0, 1) : points;
      const [x, y] = [0, 1].map((axis) => around.reduce((sum, p) => sum + p[axis], 0) / around.length);
      drawn(layer, "text", { x, y: Math.max(y - 12 * pixel, 22 * pixel), fill, "font-size": 15 * pixel, "text-anchor": "middle" })
        .textContent = title(shape);
    }
    $("toml").textContent = siteToml(site());
    $("save").disabled = Boolean($("problem").textContent = problem());
    $("unmake").disabled = past.length < 2 && !draft.length;
  }

  // Notes a change, for Undo and for a reload. A run of changes to one `field` is one step.
  function keep(field) {
    if (field && past.at(-1).field === field) past.pop();
    if (JSON.stringify(state) !== past.at(-1)?.text) past.push({ text: JSON.stringify(state), field });
    const kept = JSON.stringify(past.slice(-50).map(({ text }) => ({ text })));
    // A local file's sessionStorage has been seen to vanish on a reload.
    try { if (location.protocol === "file:") history.replaceState({ [given.key]: kept }, ""); else sessionStorage[given.key] = kept; } catch {}
    draw();
    changed(problem() ? null : siteToml(site()));
  }

  function list() {
    const field = (label, value, type, change) => made("input", {
      ariaLabel: label, placeholder: label, type, value, step: "any",
      oninput: ({ target }) => { change(target.value); keep(target); },
    });
    $("shapes").replaceChildren(...state.shapes.map((shape) => {
      const fields = shape.metres
        ? [title(shape), ...["x, metres", "y, metres"].map((label, axis) =>
          field(label, shape.metres[axis], "number", (value) => { shape.metres[axis] = value; }))]
        : [field(`name of the ${shape.kind}`, shape.name, "text", (value) => { shape.name = value; })];
      const remove = () => { state.shapes.splice(state.shapes.indexOf(shape), 1); list(); };
      const row = made("div", {}, ...fields, made("button", { onclick: remove }, "Delete"));
      row.style.borderColor = colour(shape);
      return row;
    }));
    for (const id of ["north", "start"]) $(id).value = state[id];
    keep();
  }

  function finish() {
    const shape = { kind: tool, points: draft };
    if (tool === "ground") shape.metres = ["", ""];
    for (let n = 1; tool !== "ground" && !shape.name; n++) {
      if (!state.shapes.some(({ name }) => name === `${tool} ${n}`)) shape.name = `${tool} ${n}`;
    }
    state.shapes.push(shape);
    draft = [];
    list();
    const input = $("shapes").lastChild.querySelector("input");
    input.focus({ preventScroll: true });
    input.select();
  }

  function undo() {
    if (draft.pop() || past.length < 2) return draw();
    past.pop();
    state = JSON.parse(past.at(-1).text);
    list();
  }

  function choose(value) {
    [tool, draft] = [value, []];
    for (const button of $("tools").children) button.ariaPressed = button.value === tool;
    $("hint").textContent = `${HINTS[tool]} Drag a point to move it; shift-click to begin on one.`;
    draw();
  }

  // The place under the pointer, or else the middle, stays where it is.
  function zoomTo(wanted, event) {
    const view = viewport.getBoundingClientRect(), before = svg.getBoundingClientRect();
    const [x, y] = event ? [event.clientX, event.clientY] : [view.x + view.width / 2, view.y + view.height / 2];
    viewport.style.setProperty("--zoom", zoom = Math.min(Math.max(wanted, 1), 16));
    viewport.classList.toggle("zoomed", zoom > 1);
    const after = svg.getBoundingClientRect(), factor = after.width / before.width;
    viewport.scrollBy(after.x + (x - before.x) * factor - x, after.y + (y - before.y) * factor - y);
    draw();
  }

  const listen = (target, type, handle) => target.addEventListener(type, (e) => given && handle(e), { passive: false });
  listen(viewport, "pointerdown", (event) => {
    dragged = !draft.length && !event.shiftKey && event.target.point;
    if (dragged) viewport.setPointerCapture(event.pointerId);
  });
  listen(viewport, "pointermove", (event) => {
    if (dragged && event.buttons) { dragged.splice(0, 2, ...pointOf(svg, event)); draw(); }
  });
  listen(viewport, "pointerup", () => dragged && keep());
  listen(viewport, "click", (event) => {
    const { point } = event.target;
    if (dragged) return;
    if (draft.includes(point)) return draft.length > 2 && finish();
    draft.push(point ? [...point] : pointOf(svg, event));
    if (draft.length === { line: 2, ground: 1 }[tool]) finish(); else draw();
  });
  listen(viewport, "wheel", (event) => {
    if (event.ctrlKey) { event.preventDefault(); zoomTo(zoom * (event.deltaY < 0 ? 1.25 : 0.8), event); }
  });
  listen(window, "keydown", (event) => {
    if (event.key === "Enter" && draft.length > 2) { event.preventDefault(); finish(); }
    if (event.key === "Escape") choose(tool);
    if (event.key === "Backspace" && !event.target.matches("input")) { draft.pop(); draw(); }
    if (event.key === "z" && (event.ctrlKey || event.metaKey)) { event.preventDefault(); undo(); }
  });
  listen(window, "resize", draw);
  for (const id of ["north", "start"]) $(id).oninput = () => { state[id] = $(id).value; keep(id); };
  for (const button of $("tools").children) button.onclick = () => choose(button.value);
  $("unmake").onclick = undo;
  $("nearer").onclick = () => zoomTo(zoom * 1.5);
  $("further").onclick = () => zoomTo(zoom / 1.5);
  $("open").onclick = () => $("file").click();
  $("file").onchange = async ({ target }) => {
    const [file] = target.files;
    try {
      state = stateOf(parseToml(await file.text()));
      list();
    } catch (error) {
      $("problem").textContent = `${file.name} is no site for this video: ${error.message}.`;
    }
    target.value = "";
  };

  return {
    text: () => siteToml(site()),
    // `opened` is what `editor_input` gives, or null to close the editor.
    open(opened) {
      given = opened;
      viewport.classList.toggle("drawing", Boolean(given));
      if (!given) return zoomTo(1);
      try { past = JSON.parse(history.state?.[given.key] ?? sessionStorage[given.key]); } catch {
        past = [{ text: JSON.stringify(stateOf(given.site)) }];
      }
      state = JSON.parse(past.at(-1).text);
      choose(tool);
      list();
    },
  };
}
