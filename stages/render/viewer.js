"use strict";
// Points are drawn into a depth buffer on a 2D canvas, so the page needs no GPU.
const byId = (id) => document.getElementById(id);
const scene = JSON.parse(byId("scene").textContent);
const canvas = byId("view"), pen = canvas.getContext("2d"), slider = byId("time");
const NEAR = 0.02, ZOOM = 0.85, INK = "#11141a", GREY = "#969fad", PAPER = "#f0f3f7";
let map, view, chosen, backdrop, timer;

const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const moved = (point, direction, amount) => point.map((v, i) => v + direction[i] * amount);
const colourOf = (id) => (id ? `rgb(${scene.objects[id].colour})` : PAPER);

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function unpack(packed) {
  const cameras = packed.cameras.map(([frame, time, focal, ...v]) => ({
    frame, time, focal, seen: [],
    place: v.slice(0, 3), right: v.slice(3, 6), down: v.slice(6, 9), ahead: v.slice(9),
  }));
  const byFrame = new Map(cameras.map((camera) => [camera.frame, camera]));
  for (const [frame, id, ...v] of packed.sightings) {
    const camera = byFrame.get(frame), placed = v[0] !== null;
    if (!placed && v[3] === null) continue;
    camera.seen.push({ id, placed, place: placed ? v.slice(0, 3) : moved(camera.place, v.slice(3), 0.8) });
  }
  return {
    cameras, radius: packed.radius, spacing: packed.spacing,
    points: new Float32Array(bytes(packed.points).buffer), colours: bytes(packed.colours),
    extents: new Map(packed.extents.map(([id, ...v]) => [id, [v.slice(0, 3), v.slice(3)]])),
    centres: new Map(packed.extents.map(([id, ...v]) => [id, [0, 1, 2].map((i) => (v[i] + v[i + 3]) / 2)])),
  };
}

// Guessed depths look best from where the cameras were. The further they went, the higher it is.
function firstView(cameras) {
  const mean = (of) => cameras.reduce((sum, camera) => moved(sum, of(camera), 1 / cameras.length), [0, 0, 0]);
  const home = mean(({ place }) => place), [x, y, z] = mean(({ ahead }) => ahead);
  const roamed = Math.hypot(...mean(({ place }) => moved(place, home, -1).map(Math.abs)));
  const pitch = Math.min(Math.atan2(y, Math.hypot(x, z, 0.2)) + 1.5 * roamed, 1.2);
  return { yaw: 0, pitch, distance: 0.9 + 2.5 * roamed, target: moved(home, [x, y, z], 0.65) };
}

function openMap(index) {
  map = unpack(scene.maps[index]);
  view = firstView(map.cameras);
  chosen = backdrop = null;
  slider.max = map.cameras.length - 1;
  slider.value = 0;
  const ids = new Set(map.cameras.flatMap((camera) => camera.seen.map((seen) => seen.id)));
  const listed = [...ids].filter(Boolean).sort((a, b) => a - b);
  byId("objects").replaceChildren(...listed.map(listEntry));
  const scale = scene.units === "metres" ? `about ${(2 * map.radius).toFixed(1)} m across` : "scale unknown";
  const objects = listed.length === 1 ? "1 object" : `${listed.length} objects`;
  byId("summary").textContent = `${objects} · ${map.points.length / 3} points · ${scale}`;
  draw();
}

function listEntry(id) {
  const { label, sentences, picture } = scene.objects[id], entry = element("button", ""), tag = element("b", id);
  tag.style.background = colourOf(id);
  entry.dataset.id = id;
  if (picture) entry.append(Object.assign(new Image(), { src: `data:image/jpeg;base64,${picture}`, alt: "" }));
  entry.append(tag, label ?? "", ...sentences.map((sentence) => element("small", sentence)));
  entry.onclick = () => {
    chosen = chosen === id ? null : id;
    if (chosen) slider.value = map.cameras.findIndex((c) => c.seen.some((seen) => seen.id === id));
    look({ target: map.centres.get(chosen) ?? firstView(map.cameras).target });
  };
  return entry;
}

function axes() {
  const [s, c, sp, cp] = [Math.sin(view.yaw), Math.cos(view.yaw), Math.sin(view.pitch), Math.cos(view.pitch)];
  return [[c, 0, -s], [-s * sp, cp, -c * sp], [s * cp, sp, c * cp]];
}

// Gives the function from a point of the map to its pixel and depth.
function projector() {
  const [r, d, a] = axes(), eye = moved(view.target, a, -view.distance);
  const { width, height } = canvas, focal = ZOOM * Math.min(width, height);
  return (x, y, z) => {
    x -= eye[0]; y -= eye[1]; z -= eye[2];
    const depth = a[0] * x + a[1] * y + a[2] * z, zoom = focal / depth;
    return [width / 2 + zoom * (r[0] * x + r[2] * z), height / 2 + zoom * (d[0] * x + d[1] * y + d[2] * z), depth];
  };
}

function drawCloud(project) {
  const { width, height } = canvas, { points, colours } = map;
  const image = pen.createImageData(width, height), pixels = new Uint32Array(image.data.buffer);
  const nearest = new Float32Array(pixels.length).fill(Infinity);
  const pixelsPerGap = ZOOM * Math.min(width, height) * map.spacing;
  for (let i = 0; i < points.length; i += 3) {
    const [x, y, depth] = project(points[i], points[i + 1], points[i + 2]);
    const side = Math.min(Math.ceil(pixelsPerGap / depth + 0.5), 12);
    if (!(depth > NEAR && x >= 0 && y >= 0 && x < width - side && y < height - side)) continue;
    const colour = (255 << 24) | (colours[i + 2] << 16) | (colours[i + 1] << 8) | colours[i];
    for (let k = 0; k < side * side; k++) {
      const at = ((y + k / side) | 0) * width + (x | 0) + (k % side);
      if (depth < nearest[at]) { nearest[at] = depth; pixels[at] = colour; }
    }
  }
  return image;
}

function drawPath(project, points, colour, thickness) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: thickness, lineJoin: "round" });
  pen.beginPath();
  let joined = false;
  for (const [x, y, depth] of points.map((point) => project(...point))) {
    if (depth > NEAR) joined ? pen.lineTo(x, y) : pen.moveTo(x, y);
    joined = depth > NEAR;
  }
  pen.stroke();
}

function drawCamera(project, { place, right, down, ahead, focal }) {
  const [w, h] = scene.size.map((side) => (0.07 * side) / focal), front = moved(place, ahead, 0.14);
  const corners = [[w, h], [w, -h], [-w, -h], [-w, h]].map(([x, y]) => moved(moved(front, right, x), down, y));
  corners.forEach((corner, i) => drawPath(project, [place, corner, corners[(i + 1) % 4]], PAPER, 1.5));
}

function drawExtent(project, id, thickness) {
  const ends = map.extents.get(id), corner = (n) => [0, 1, 2].map((i) => ends[(n >> i) & 1][i]);
  for (const path of [[0, 1, 3, 2, 0, 4, 5, 7, 6, 4], [1, 5], [3, 7], [2, 6]]) {
    drawPath(project, path.map(corner), colourOf(id), thickness);
  }
}

// An object whose distance is unknown is a ring, somewhere along its ray.
function drawObject(project, { id, place, placed }, named) {
  const [x, y, depth] = project(...place);
  if (depth < NEAR) return;
  Object.assign(pen, { fillStyle: colourOf(id), strokeStyle: placed ? INK : colourOf(id), lineWidth: 2 });
  pen.beginPath();
  pen.arc(x, y, named ? 7 : 5, 0, 2 * Math.PI);
  if (placed) pen.fill();
  pen.stroke();
  if (!id) return;
  const text = named ? `${id} ${scene.objects[id].label ?? ""}`.slice(0, 40) : `${id}`;
  pen.font = "13px system-ui, sans-serif";
  pen.fillStyle = named ? colourOf(id) : `${INK}c0`;
  pen.fillRect(x + 9, y - 9, pen.measureText(text).width + 8, 18);
  pen.fillStyle = named ? INK : colourOf(id);
  pen.fillText(text, x + 13, y + 5);
}

function draw() {
  const project = projector(), now = Number(slider.value), camera = map.cameras[now];
  const path = map.cameras.map(({ place }) => place), inView = new Set(camera.seen.map(({ id }) => id));
  pen.putImageData((backdrop ??= drawCloud(project)), 0, 0);
  drawPath(project, path.slice(now), GREY, 1);
  drawPath(project, path.slice(0, now + 1), PAPER, 2.5);
  drawCamera(project, camera);
  for (const [id, place] of map.centres) {
    drawExtent(project, id, id === chosen ? 3 : inView.has(id) ? 1.5 : 0.6);
    if (!inView.has(id)) drawObject(project, { id, place, placed: true }, id === chosen);
  }
  for (const seen of camera.seen) {
    const place = seen.placed ? seen.place : map.centres.get(seen.id) ?? seen.place;
    drawObject(project, { ...seen, place }, true);
  }
  for (const entry of byId("objects").children) {
    entry.classList.toggle("in-view", inView.has(Number(entry.dataset.id)));
    entry.setAttribute("aria-pressed", Number(entry.dataset.id) === chosen);
  }
  byId("clock").textContent = `${camera.time === null ? "" : `${camera.time.toFixed(1)} s · `}frame ${camera.frame}`;
}

function look(change) {
  Object.assign(view, change);
  backdrop = null;
  draw();
}

function play(on) {
  clearTimeout(timer);
  const [now, next] = map.cameras.slice(Number(slider.value));
  byId("play").textContent = on && next ? "Pause" : "Play";
  const wait = on && next && Math.min((next.time - now.time) * 1000 || 33, 500);
  timer = wait && setTimeout(() => { slider.stepUp(); draw(); play(true); }, wait);
}

function drag({ buttons, shiftKey, movementX: x, movementY: y }) {
  const [right, down] = axes(), step = -view.distance / Math.min(canvas.width, canvas.height);
  if (buttons && (shiftKey || buttons > 1)) {
    look({ target: moved(moved(view.target, right, x * step), down, y * step) });
  } else if (buttons) {
    look({ yaw: view.yaw + x / 200, pitch: Math.max(-1.57, Math.min(1.57, view.pitch + y / 200)) });
  }
}

function fit() {
  canvas.width = Math.max(canvas.clientWidth, 1);
  canvas.height = Math.max(canvas.clientHeight, 1);
}

if (scene.maps.length) {
  const names = scene.maps.map(({ id, cameras }) => `Map ${id}: frames ${cameras[0][0]}–${cameras.at(-1)[0]}`);
  byId("maps").append(...names.map((name) => element("option", name)));
  byId("maps").hidden = names.length < 2;
  byId("maps").onchange = ({ target }) => { play(false); openMap(target.selectedIndex); };
  byId("play").onclick = () => {
    if (slider.value === slider.max) slider.value = 0;
    play(!timer);
  };
  slider.oninput = draw;
  canvas.onpointerdown = ({ pointerId }) => canvas.setPointerCapture(pointerId);
  canvas.onpointermove = drag;
  canvas.oncontextmenu = () => false;
  canvas.onwheel = (event) => { event.preventDefault(); look({ distance: view.distance * 1.0015 ** event.deltaY }); };
  window.onresize = () => { fit(); look({}); };
  fit();
  openMap(0);
}
