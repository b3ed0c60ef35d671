// Steps through a match without a request for each ply. Without this script, the same links load pages.
//
// The address holds the chosen ply, so a reload and a live update both keep it. The last ply has no `?ply=`,
// and so stays the latest as the match goes on. An update may replace any element, so none is kept here.

const step = (name) => document.querySelector(`[data-step="${name}"]`);
const plyLinks = () => [...document.querySelectorAll(".plies a")];

function show(ply) {
  const links = plyLinks();
  for (const mark of document.querySelectorAll(".board [data-ply]")) {
    mark.classList.toggle("later", Number(mark.dataset.ply) > ply);
    mark.classList.toggle("current", Number(mark.dataset.ply) === ply);
  }
  links.forEach((link, n) => link.setAttribute("aria-current", n === ply));
  document.querySelector(".steps output").textContent = links[ply].title;
  step("back").href = links[Math.max(ply - 1, 0)].href;
  step("on").href = links[Math.min(ply + 1, links.length - 1)].href;
  history.replaceState(null, "", links[ply].pathname + links[ply].search + location.hash);
}

function follow(link, event) {
  if (!link || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  show(plyLinks().findIndex((each) => each.href === link.href));
}

document.addEventListener("click", (event) => follow(event.target.closest(".steps a, .plies a"), event));
document.addEventListener("keydown", (event) => {
  follow({ ArrowLeft: step("back"), ArrowRight: step("on") }[event.key], event);
});

const shown = plyLinks().findIndex((link) => link.getAttribute("aria-current") === "true");
if (shown >= 0) show(shown); // Drops a `?ply=` that names the last ply.
