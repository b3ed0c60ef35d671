// Steps through a match without a request for each ply. Without this script, the same links load pages.
//
// The address holds the chosen ply, so a reload and a live update both keep it. With no `?ply=`, the page
// shows the latest as the match goes on. An update may replace any element, so none is kept here.

const step = (name) => document.querySelector(`[data-step="${name}"]`);

function show(link) {
  const links = [...document.querySelectorAll(".plies a:not(.moment)")];
  const ply = link === step("latest") ? links.length - 1 : links.findIndex((each) => each.href === link.href);
  for (const mark of document.querySelectorAll("#board [data-ply]")) {
    mark.classList.toggle("later", Number(mark.dataset.ply) > ply);
    mark.classList.toggle("current", Number(mark.dataset.ply) === ply);
  }
  history.replaceState(null, "", link.pathname + link.search);
  links.forEach((each, n) => each.setAttribute("aria-current", n === ply));
  document.querySelector(".steps output").textContent = links[ply].title;
  step("back").href = links[Math.max(ply - 1, 0)].href;
  step("on").href = links[Math.min(ply + 1, links.length - 1)].href;
}

function follow(link, event) {
  if (!link || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  show(link);
  if (link.closest(".plies")) document.querySelector("#replay").scrollIntoView({ block: "nearest" });
}

document.addEventListener("click", (event) => follow(event.target.closest(".steps a, .plies a:not(.moment)"), event));
document.addEventListener("keydown", (event) => {
  follow({ ArrowLeft: step("back"), ArrowRight: step("on") }[event.key], event);
});
