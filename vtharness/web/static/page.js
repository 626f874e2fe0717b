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

// A question has one answer: an option, or words. It may also have none, and a radio button cannot be unticked.
for (const button of document.querySelectorAll("[data-clears]")) {
  const options = document.getElementsByName(button.dataset.clears);
  button.hidden = false;
  button.addEventListener("click", () => {
    options.forEach((option) => (option.checked = false));
    options[0].focus();
  });
}
for (const words of document.querySelectorAll("[data-instead-of]")) {
  const options = document.getElementsByName(words.dataset.insteadOf);
  words.addEventListener("input", () => options.forEach((option) => (option.checked = false)));
}

// The server would refuse it too, but what was typed beside it would be lost.
for (const input of document.querySelectorAll("[data-most-mb]")) {
  input.addEventListener("change", () => {
    const isTooLarge = [...input.files].reduce((bytes, file) => bytes + file.size, 0) > input.dataset.mostMb * 1e6;
    input.setCustomValidity(isTooLarge ? `That is more than ${input.dataset.mostMb} MB. Choose a smaller file.` : "");
    input.reportValidity();
  });
}
