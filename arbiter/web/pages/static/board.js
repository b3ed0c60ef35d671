// Steps through a match without a request for each ply. Without this script, the same links load pages.

const replay = document.querySelector(".replay");
const plies = [...replay.querySelectorAll(".plies a")];
const steps = Object.fromEntries([...replay.querySelectorAll("[data-step]")].map((link) => [link.dataset.step, link]));
const last = plies.length - 1;

function show(link) {
  const ply = Number(new URL(link.href).searchParams.get("ply"));
  for (const mark of replay.querySelectorAll("[data-ply]")) {
    mark.classList.toggle("later", Number(mark.dataset.ply) > ply);
    mark.classList.toggle("current", Number(mark.dataset.ply) === ply);
  }
  plies.forEach((each, n) => each.setAttribute("aria-current", n === ply));
  replay.querySelector("output").textContent = plies[ply].title;
  steps.back.href = plies[Math.max(ply - 1, 0)].href;
  steps.on.href = plies[Math.min(ply + 1, last)].href;
  history.replaceState(null, "", plies[ply].href);
}

function follow(link, event) {
  if (!link || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  show(link);
}

replay.addEventListener("click", (event) => follow(event.target.closest("a"), event));
document.addEventListener("keydown", (event) => follow({ ArrowLeft: steps.back, ArrowRight: steps.on }[event.key], event));
