// Without this script the page shows every step, one below the other.
const sections = [...document.querySelectorAll("section")];
const [back, menu, next, theme] = document.querySelector("nav").children;
let current = 0;

function show(position) {
  current = Math.max(0, Math.min(position, sections.length - 1));
  sections.forEach((section, own) => (section.hidden = own !== current));
  menu.selectedIndex = current;
  back.disabled = current === 0;
  next.disabled = current === sections.length - 1;
}

function go(position) {
  show(position);
  history.replaceState(null, "", "#" + sections[current].id);
}

const showLinked = () => show(sections.findIndex((section) => "#" + section.id === location.hash));

sections.forEach((section) => menu.add(new Option(section.querySelector("h2").textContent)));
menu.onchange = () => go(menu.selectedIndex);
back.onclick = () => go(current - 1);
next.onclick = () => go(current + 1);
theme.onclick = () => {
  const root = document.documentElement;
  root.className = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
};
onkeydown = (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (move && !event.altKey && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    go(current + move);
  }
};
onhashchange = showLinked;
document.querySelector("nav").hidden = false;
showLinked();
