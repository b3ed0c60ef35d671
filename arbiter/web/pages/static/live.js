// Keeps a page up to date if its <main> has data-live, which gives the seconds between updates.
//
// It fetches the page again and changes only the nodes that differ, so the reader keeps the scroll position,
// the focus, a selection and what they have typed. Give an `id` or a `data-key` to an element that may move
// among its siblings. No connection stays open, and a tab that is out of view asks for nothing.

const TIMEOUT_S = 10;
const LONGEST_WAIT_S = 60;

const main = document.querySelector("main");
const staleNotice = document.querySelector(".stale");
let etag = "";
let updatedAt = new Date();
let failures = 0;
let timer = null;
let isFetching = false;

function schedule(atLeast_s = 0) {
  clearTimeout(timer);
  if (!main.dataset.live) return;
  const wait_s = Math.min(main.dataset.live * 2 ** Math.max(failures - 1, 0), LONGEST_WAIT_S);
  timer = setTimeout(update, 1000 * Math.max(wait_s, atLeast_s));
}

async function update() {
  if (document.hidden || isFetching || !main.dataset.live) return;
  const address = location.href;
  let response = null;
  isFetching = true;
  try {
    response = await fetch(address, {
      cache: "no-store",
      headers: { "Live-Update": "1", "If-None-Match": etag },
      signal: AbortSignal.timeout(1000 * TIMEOUT_S),
    });
    if (response.status !== 304) await show(response, address);
    [updatedAt, failures, staleNotice.textContent] = [new Date(), 0, ""];
  } catch {
    failures += 1;
    if (failures === 1) staleNotice.textContent = staleText();
  }
  isFetching = false;
  schedule(Number(response?.headers.get("Retry-After")) || 0);
}

async function show(response, address) {
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok || !fresh.querySelector("main#main")) throw new Error("the answer is not the page");
  if (address !== location.href) return; // The reader has stepped to another ply meanwhile.
  etag = response.headers.get("ETag") ?? "";
  document.title = fresh.title;
  const landmark = findLandmark();
  const top = landmark && topOf(landmark);
  patch(main, fresh.querySelector("main"));
  if (landmark?.isConnected) scrollBy(0, topOf(landmark) - top);
}

// What must stay where it is on the screen. At the top of the page nothing must, so that new rows show.
function findLandmark() {
  if (scrollY === 0) return null;
  const candidates = [...main.querySelectorAll(":focus"), ...main.querySelectorAll("[id], [data-key]")];
  return candidates.find((element) => topOf(element) > 0 && topOf(element) < innerHeight);
}

function topOf(element) {
  return element.getBoundingClientRect().top;
}

function staleText() {
  const moment = updatedAt.toISOString().slice(0, 19).replace("T", " ");
  return `This page may be out of date. It was last updated at ${moment} UTC, and will keep trying.`;
}

function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node instanceof Element) {
    patchAttributes(node, fresh);
    patchChildren(node, fresh);
  } else {
    node.nodeValue = fresh.nodeValue;
  }
}

function patchAttributes(element, fresh) {
  for (const name of new Set([...element.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === element.getAttribute(name)) continue; // The reader opens a <details>.
    if (value === null) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
}

// Nodes are added and removed but never moved, since a move loses the focus.
function patchChildren(parent, fresh) {
  let next = parent.firstChild;
  for (const child of [...fresh.childNodes]) {
    const twin = findTwin(child, next);
    if (twin) {
      removeUntil(next, twin);
      patch(twin, child);
      next = twin.nextSibling;
    } else {
      parent.insertBefore(child, next);
    }
  }
  removeUntil(next, null);
}

// The node from `start` on that stands for the same thing. Only a node with a key is looked for further on.
function findTwin(fresh, start) {
  const key = keyOf(fresh);
  for (let node = start; node; node = node.nextSibling) {
    if (node.nodeName === fresh.nodeName && keyOf(node) === key) return node;
    const isInTheWay = node instanceof Element && !keyOf(node);
    if (!key && (isInTheWay || !(fresh instanceof Element))) return null;
  }
  return null;
}

function keyOf(node) {
  return node.id || node.dataset?.key || "";
}

function removeUntil(node, end) {
  while (node !== end) {
    const following = node.nextSibling;
    node.remove();
    node = following;
  }
}

document.addEventListener("visibilitychange", update);
window.addEventListener("online", update);
schedule();
