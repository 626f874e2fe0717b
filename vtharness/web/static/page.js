// Every page works without this. It brings in the slow parts, and follows a job's progress.

async function load(place) {
  const response = await fetch(place.dataset.load);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const found = page.getElementById(place.dataset.take ?? place.id);
  // Replacing the same content would lose the focus, and be read out again.
  if (found && found.innerHTML !== place.innerHTML) place.replaceChildren(...found.childNodes);
}

async function loadAll(selector) {
  // The status is last, since it may wait for a database.
  for (const place of [...document.querySelectorAll(selector)].sort((a, b) => (a.id === "standing") - (b.id === "standing"))) {
    await load(place).catch(() => {});
  }
}

async function follow(section) {
  const stage = document.getElementById("stage");
  let now;
  try {
    const response = await fetch(section.dataset.progress);
    now = response.ok ? await response.json() : { running: false };
  } catch {
    stage.textContent = "The server does not answer. It may have been stopped.";
    return setTimeout(follow, 3000, section);
  }
  if (!now.running) return location.replace(location.pathname);
  if (stage.textContent !== `${now.stage}…`) stage.textContent = `${now.stage}…`;
  section.querySelectorAll(".roles li").forEach((role, place) => (role.ariaCurrent = place === now.role ? "step" : null));
  setTimeout(follow, 250, section);
}

loadAll("[data-load]");
document.addEventListener("visibilitychange", () => document.hidden || loadAll("#standing"));
document.querySelectorAll("[data-progress]").forEach(follow);

// A question has one answer: an option, or words.
for (const words of document.querySelectorAll("[data-instead-of]")) {
  const options = document.getElementsByName(words.dataset.insteadOf);
  words.addEventListener("input", () => options.forEach((option) => (option.checked = false)));
}
