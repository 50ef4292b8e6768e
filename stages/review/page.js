// The page's state is in its address, so that Back and a reload keep it.
const PAGE = 60;
let state, listing = { cards: [], videos: [] }, count = PAGE, version, mode = null, leader, isEditing = false;
let requests = Promise.resolve(), unsent = 0, loads = 0, shows = 0;
const isAt = (card) => card.video === state.video && `${card.track}` === state.track;
const placeOf = (card) => ({ video: card.video, track: `${card.track}` });
const focusId = () => (state.track === "" ? null : +state.track);
const pictureOf = ({ video, track, revision }) => address("picture", { video, track, revision });
const plural = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function readState() {
  state = { q: "", tab: "review", only: "", video: "", track: "", site: "" };
  for (const [key, value] of new URLSearchParams(location.hash.slice(1))) if (key in state) state[key] = value;
  if (![...$("tabs").children].some((button) => button.value === state.tab)) state.tab = "review";
  $("sentence").value = state.q;
}

// Another list is a step in the history. Another track in it is not.
function go(change, how = "replaceState") {
  Object.assign(state, change);
  history[how](null, "", `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`);
}

function browse(change) {
  go({ video: "", track: "", site: "", ...change }, "pushState");
  $("sentence").value = state.q;
  [count, $("browse").scrollTop] = [PAGE, 0];
  setMode(null);
  say("");
  enable();
  return load(true);
}

async function load(restart = false) {
  const own = ++loads, found = await get("cards", { q: state.q, tab: state.tab, video: state.only, count });
  if (own !== loads || unsent) return;
  listing = found;
  if (state.video && !listing.videos.includes(state.video)) go({ video: "", track: "" });
  if (!state.video && (listing.cards.length || state.only)) {
    go(listing.cards.length ? placeOf(listing.cards[0]) : { video: state.only });
    [restart, leader] = [true, listing.cards[0]];
  }
  // The question in hand stays at the head of the queue, while the others are reordered.
  if (state.tab === "review" && state.q && leader && isAt(leader)) {
    listing.cards.sort((a, b) => isAt(b) - isAt(a));
  }
  drawList();
  await show(restart);
}

function drawCard(card) {
  const kind = { true: "yes", false: "no" }[card.answer], { relevance, spells: [[from]] } = card;
  const badge = made("span", { className: `badge ${kind ?? (relevance > 0.5 ? "match" : "")}` },
    kind ? { yes: "Yes", no: "No" }[kind] : `${Math.round(100 * relevance)}%`);
  const when = card.clock?.slice(5, 19).replace("T", " ") ?? player.clock(from);
  const onclick = () => pick(card.video, card.track, true);
  return made("li", {}, made("button", { ariaCurrent: isAt(card), onclick, title: card.video },
    made("img", { src: pictureOf(card), alt: "", loading: "lazy" }), relevance !== null && badge,
    made("b", {}, `${card.label ?? "track"} ${card.track}`), made("small", {}, `${card.video} · ${when}`)));
}

function drawAbout() {
  const warning = (...content) => made("p", { className: "warning" }, ...content);
  const button = (text, onclick, title = "") => made("button", { onclick, title }, text);
  const { readings = [], unjudged = [], unasked, problems, videos, sentences, counts } = listing;
  const past = sentences.slice(-12).map((q) => button(q, () => browse({ q, tab: "review" })));
  $("about").replaceChildren(...[
    !state.q && made("p", { className: "quiet" }, `All ${plural(listing.total, "track")}. Type a sentence to find some.`),
    !state.q && past.length && made("p", { className: "row past" }, ...past),
    ...readings.map((text) => made("p", { className: "row" }, made("code", {}, `Read as ${text}`),
      counts.decided > 0 && button("Name it…", nameTaught, "Use what you have taught in other sentences"),
      button("Forget", forget, "Take this sentence out of the tables. Your answers are kept"))),
    ...unjudged.map(([part, times]) => warning(`Not judged in ${plural(times, "video")}: ${part}`)),
    unasked > 0 && warning(`${unasked} of ${plural(videos.length, "video")} not asked yet. `, button("Ask now", ask)),
    ...problems.slice(0, 3).map((text) => warning(text)),
  ].filter(Boolean));
}

function drawList() {
  const { cards, total, counts, undo } = listing, focused = $("cards").contains(document.activeElement);
  drawAbout();
  $("sentences").replaceChildren(...listing.sentences.map((text) => new Option(text)));
  if ($("videos").length !== listing.videos.length + 1) {
    $("videos").replaceChildren(new Option("All videos", ""), ...listing.videos.map((name) => new Option(name, name)));
  }
  $("videos").value = state.only;
  $("tabs").hidden = !state.q;
  for (const button of $("tabs").children) {
    button.ariaPressed = button.value === state.tab;
    button.lastElementChild.textContent = counts?.[button.value].toLocaleString("en") ?? "";
  }
  $("cards").replaceChildren(...cards.map(drawCard));
  if (focused) $("cards").querySelector("[aria-current=true]")?.focus({ preventScroll: true });
  $("empty").hidden = cards.length > 0;
  $("empty").textContent = !state.q ? "Nothing was tracked. Choose a video, and follow something in it." : {
    review: "Nothing is left in doubt.",
    matches: "No match. Look among the near misses, or follow it in a video.",
    misses: "No other track comes near.",
    decided: "Nothing has had a yes or a no yet.",
  }[state.tab];
  if (listing.unjudged?.length && state.tab !== "decided") $("empty").textContent = "None, where it could be judged.";
  if (state.q && !listing.readings.length) $("empty").textContent = "No video has answered yet.";
  $("more").hidden = cards.length >= total;
  $("more").textContent = `Show more of ${total.toLocaleString("en")}`;
  $("undo").title = undo ? `Undo ${undo}` : "";
}

async function show(restart) {
  const own = ++shows, { video, q } = state, about = video ? await get("video", { video, q }) : null;
  if (own !== shows) return;
  if (!about?.tracks[state.track]) go({ track: "" });
  const card = listing.cards.find(isAt), track = about?.tracks[state.track];
  const picture = track && pictureOf({ ...state, revision: about.revision });
  const spells = card?.spells ?? (track ? [track.span] : []);
  player.show(video, about, focusId(), spells, picture, restart && !state.site);
  const details = [video, ...spells.slice(0, 1).map((spell) => spell.map(player.clock).join(" to ")),
    card?.weakest && `weakest part: ${card.weakest}`];
  $("focus").replaceChildren(made("b", {}, track ? `${track.label ?? "track"} ${state.track}` : ""),
    made("small", {}, details.filter(Boolean).join(" · ")));
  enable();
  await showSite();
  const next = listing.cards[listing.cards.findIndex(isAt) + 1];
  if (next && q && restart) player.prepare(next.video, await get("video", { video: next.video }), next.spells[0][0]);
}

function enable() {
  const isFree = !isEditing && !state.site, hasTrack = isFree && state.track !== "", plays = player.about?.starts;
  const enabled = {
    yes: hasTrack && state.q, no: hasTrack && state.q, merge: hasTrack, rename: hasTrack, drop: hasTrack,
    split: hasTrack && plays, follow: isFree && plays, site: !isEditing && plays, undo: isFree && listing.undo,
  };
  for (const [id, is] of Object.entries(enabled)) $(id).disabled = !is;
}

function pick(video, track, restart) {
  if (mode === "merge") {
    if (video !== state.video) return say("Only two tracks of one video can be merged.", true);
    return edit("correct", { merge: [focusId(), track] });
  }
  go({ video, track: `${track}` });
  [...$("cards").children].forEach((item, at) => {
    item.firstChild.ariaCurrent = isAt(listing.cards[at]);
    if (isAt(listing.cards[at])) item.scrollIntoView({ block: "nearest" });
  });
  return show(restart);
}

function move(step) {
  const card = listing.cards[listing.cards.findIndex(isAt) + step];
  if (card) pick(card.video, card.track, true); else if (step > 0 && !$("more").hidden) $("more").click();
}

// Requests go one at a time and in order. The list is read again after the last.
function inTurn(send) {
  unsent++;
  const sent = requests.then(send).finally(() => { if (!--unsent) load(); });
  requests = sent.catch(() => {});
  return sent;
}

// The page moves on at once. In "To review", the next question is the one that teaches most.
function decide(yes) {
  const { video, q, tab } = state, track = focusId(), at = listing.cards.findIndex(isAt);
  if (at >= 0) listing.cards[at].answer = yes;
  const later = tab === "review" ? listing.cards : listing.cards.slice(at + 1);
  const next = leader = later.find((card) => tab === "decided" || card.answer === null);
  setMode(null);
  say(`${yes ? "Yes" : "No"} to ${track} in ${video}.`);
  drawList();
  if (next) pick(next.video, next.track, true);
  else if (tab !== "decided") { go({ video: "", track: "" }); enable(); }
  return inTurn(() => post("answer", { video, q, track, yes }));
}

// Runs a job during which the video's tracks are not to be read or changed.
async function editing(work) {
  setMode(null);
  say("");
  isEditing = true;
  enable();
  try { await inTurn(work); } finally { isEditing = false; enable(); }
}

function edit(route, fields) {
  const { video } = state;
  return editing(async () => {
    const { text, track } = await finished(await post(route, { video, ...fields }));
    say(`Kept: ${text}.`);
    if (track && state.video === video) go({ track: `${track}` });
    if (fields.drop) go({ video: state.only, track: "" });
  });
}

const undo = () => editing(async () => {
  const undone = await post("undo");
  if ("job" in undone) await finished(undone);
  say(`Undone: ${undone.text}.`);
  go({ video: undone.video, track: `${undone.track ?? ""}` });
  await show(true);
});

async function ask() {
  try { await finished(await post("ask", { q: state.q })); } finally { await load(); }
}

async function forget() {
  await finished(await post("forget", { q: state.q }));
  await browse({ q: "" });
}

function asked(question, value = "") {
  [$("question").textContent, $("name").value, $("naming").returnValue] = [question, value, ""];
  $("naming").showModal();
  $("name").select();
  return new Promise((resolve) => {
    $("naming").onclose = () => resolve($("naming").returnValue === "ok" && $("name").value.trim());
  });
}

async function nameTaught() {
  const name = await asked(`A name for what “${state.q}” has been taught to mean, to use in sentences`);
  if (name) await edit("correct", { video: state.video || listing.videos[0], query: state.q, name });
}

function setMode(wanted) {
  if (mode) say("");
  mode = wanted;
  for (const id of ["merge", "follow"]) $(id).ariaPressed = mode === id;
  $("viewport").classList.toggle("drawing", mode === "follow" || Boolean(state.site));
  $("sketch").replaceChildren();
  if (mode) player.play(false);
  if (mode === "merge") say("Click the other track: its card, or its box at any moment. Escape cancels.");
  if (mode === "follow") say("Drag a box around the thing, or click on it. Escape cancels.");
}

let corner = null;
const boxTo = (event) => [Math.min, Math.max].flatMap((end) => (
  pointOf($("overlay"), event).map((value, axis) => end(value, corner[axis]))));
$("stage").addEventListener("pointerdown", (event) => {
  const { track } = event.target.dataset;
  if (mode === "follow") {
    corner = pointOf($("overlay"), event);
    $("stage").setPointerCapture(event.pointerId);
  } else if (track && !state.site && !isEditing) pick(state.video, +track, false);
});
$("stage").addEventListener("pointermove", (event) => {
  if (corner) { $("sketch").replaceChildren(); drawBox($("sketch"), boxTo(event), "marked"); }
});
$("stage").addEventListener("pointerup", async (event) => {
  if (!corner) return;
  const box = boxTo(event), at = player.time, least = 4 * pixelOf($("overlay"));
  const prompt = Math.min(box[2] - box[0], box[3] - box[1]) > least ? { box } : { point: corner };
  corner = null;
  const name = await asked("What is it? Sentences can use this name");
  if (name) await edit("follow", { name, at, ...prompt }); else setMode(null);
});

let siteOf = null, countings = 0;
const editor = siteEditor($("places"), async (text) => {
  const own = ++countings;
  await pause(0.15);
  if (own !== countings || !text) return;
  const rows = await post("counts", { video: state.video, text }).catch((error) => error);
  if (own !== countings) return;
  if (rows instanceof Error) return $("counts").replaceChildren(made("p", { className: "warning" }, rows.message));
  const series = Map.groupBy(rows, ({ line, direction, zone, to_zone: to }) => (
    line ? `${line}, ${direction}` : to ? `${zone} to ${to}` : zone ? `${zone}, visits` : "no movement"));
  $("counts").replaceChildren(made("table", {}, ...[...series].map(([name, own]) => made("tr", {},
    made("td", {}, name), made("td", {}, own.reduce((sum, row) => sum + row.count, 0)),
    made("td", { className: "quiet" }, own.filter((row) => row.count).map((row) => `${row.count} ${row.label ?? ""}`).join(", "))))));
});

async function showSite() {
  const video = state.site && player.about?.starts ? state.video : null;
  [$("survey").hidden, $("browse").hidden, $("site").ariaPressed] = [!video, Boolean(video), Boolean(video)];
  if (video === siteOf) return;
  siteOf = video;
  const opened = video && await get("site", { video });
  $("path").textContent = opened ? `${opened.file}${opened.videos > 1 ? `, for ${opened.videos} videos` : ""}` : "";
  $("counts").replaceChildren();
  editor.open(opened);
}

function toggleSite() {
  go({ site: state.site ? "" : "1" }, "pushState");
  setMode(null);
  player.play(false);
  return show(false);
}

const ACTIONS = {
  yes: () => decide(true),
  no: () => decide(false),
  undo,
  merge: () => setMode(mode === "merge" ? null : "merge"),
  follow: () => setMode(mode === "follow" ? null : "follow"),
  split: () => { player.play(false); return edit("correct", { split: [focusId(), player.time - 0.002] }); },
  drop: () => edit("correct", { drop: focusId() }),
  rename: async () => {
    const name = await asked(`A new name for track ${state.track}`, player.about.tracks[state.track].label ?? "");
    if (name) await edit("correct", { label: [focusId(), name] });
  },
  site: toggleSite,
  done: toggleSite,
  save: async () => say(`Saved ${(await post("save", { video: state.video, text: editor.text() })).file}.`),
  more: () => { count += 2 * PAGE; return load(); },
  download: async () => {
    await finished(await inTurn(() => post("tabulate", { q: state.q })));
    made("a", { href: address("table", { q: state.q }), download: "matches.csv" }).click();
  },
};
for (const [id, action] of Object.entries(ACTIONS)) $(id).onclick = action;
for (const button of $("tabs").children) button.onclick = () => browse({ tab: button.value });
$("videos").onchange = () => { $("videos").blur(); browse({ only: $("videos").value }); };
$("ask").onsubmit = async (event) => {
  event.preventDefault();
  document.activeElement.blur();
  await browse({ q: $("sentence").value.trim(), tab: "review" });
  if (state.q) await ask();
};

const KEYS = {
  " ": () => $("play").click(), ArrowRight: () => move(1), ArrowLeft: () => move(-1),
  ".": () => player.step(1), ",": () => player.step(-1), "/": () => $("sentence").select(),
  Escape: () => setMode(null),
  ...Object.fromEntries(["yes", "no", "undo", "merge", "split", "rename", "drop", "follow"]
    .map((id) => [id[0], () => $(id).click()])),
};
addEventListener("keydown", (event) => {
  const act = KEYS[event.key] ?? KEYS[event.key.toLowerCase()], isArrow = event.key.startsWith("Arrow");
  const isTyping = event.target.matches(`select, input${isArrow ? "" : ":not(#scrub)"}, dialog *`);
  const isRepeat = event.repeat && /^[a-z]$/i.test(event.key);  // A key that is held decides once.
  if (!act || isTyping || isRepeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (state.site && !" .,".includes(event.key)) return;
  event.preventDefault();
  act();
});
addEventListener("popstate", () => { readState(); setMode(null); load(true); });
addEventListener("beforeunload", (event) => unsent && !isEditing && event.preventDefault());

// Results come in as videos answer, and another rmot may change the runs.
async function watch() {
  for (let failure; ; await pause(1)) {
    const status = await poll().catch((error) => say(error.message, true));
    if (status?.upkeep_error && status.upkeep_error !== failure) say(status.upkeep_error, true);
    failure = status?.upkeep_error;
    if (!status || status.version === version || unsent) continue;
    if (version !== undefined) await load().catch((error) => say(error.message, true));
    ({ version } = status);
  }
}
readState();
enable();
load(true);
watch();
