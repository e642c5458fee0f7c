const [source, target, copy, fault, note, summary, list, unwrap, wrapping, choose, file, upload] =
  "source target copy fault note summary sentences unwrap wrapping choose file upload".split(" ").map(id => document.getElementById(id));
const drafts = new Map();  // unsaved corrections by their source, which outlive a new translation
let timer, pending;

// The server's answer, or an `error`. `again` says that the same request may succeed later.
async function post(route, fields, signal) {
  const all = { ...fields, source: settings.source, target: settings.target }, form = new FormData();
  Object.entries(all).forEach(entry => form.append(...entry));
  const content = fields.file ? { body: form } : { body: JSON.stringify(all), headers: { "Content-Type": "application/json" } };
  try {
    const response = await fetch(route, { method: "POST", signal, ...content });
    return { ...await response.json(), again: response.status === 429 };
  } catch {
    return { error: "the server does not answer.", again: true };
  }
}

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const lines = text => text.split("\n").length;

// Translating what is typed

// A request aborts the one before it, so a late answer can never replace a newer one.
function cancel() {
  pending?.abort();
  clearTimeout(timer);
}

async function translate() {
  cancel();
  const { signal } = (pending = new AbortController());
  const answer = await post("translate", { q: source.value, sentences: true, unwrap: unwrap.checked }, signal);
  if (signal.aborted) return;
  show(answer);
  if (answer.again) timer = setTimeout(translate, 1000);
}

function edited() {
  cancel();
  note.textContent = "";
  if (!source.value.trim()) return show({});
  target.setAttribute("aria-busy", "true");
  copy.disabled = true;
  timer = setTimeout(translate, settings.pause);
}

function show({ translatedText: text = "", sentences = [], error, again }) {
  const message = error ? `Not translated: ${error}${again ? " The page keeps trying." : ""}` : "";
  if (fault.textContent !== message) fault.textContent = message;  // or a screen reader repeats it at each try
  target.setAttribute("aria-busy", "false");
  copy.disabled = !text.trim();
  wrapping.hidden = !text || (unwrap.checked && lines(text) === lines(source.value));

  const parts = [], cards = [];
  let end = 0, doubtful = 0;
  for (const sentence of sentences) {
    const [className, sign] = sentence.deservesALook ? ["doubtful", `Check ${++doubtful}`]
      : sentence.fromMemory ? ["remembered", "✓ Memory"]
      : sentence.match ? ["matched", "≈ Match"] : ["", ""];
    const item = Object.assign(card(sentence, sign), { className }), start = text.indexOf(sentence.translation, end);
    if (sign || settings.corrections) cards.push(item);
    if (!sign || start < 0) continue;
    const marked = make("span", { className, textContent: sentence.translation, title: reasons(sentence), onclick: () => getSelection().isCollapsed && item.focus() });
    marked.dataset.sign = sign;
    parts.push(text.slice(end, start), marked);
    end = start + sentence.translation.length;
  }
  target.replaceChildren(...parts, text.slice(end));
  list.replaceChildren(...cards);
  summary.textContent = doubtful ? `Check ${doubtful} of ${counted(sentences.length, "sentence")}` : cards.length ? "Sentence by sentence" : "";
}

async function copyTranslation() {
  try {
    await navigator.clipboard.writeText(target.textContent);
    note.textContent = "Copied.";
  } catch {  // browsers offer the clipboard only over HTTPS and on this machine
    getSelection().selectAllChildren(target);
    note.textContent = document.execCommand("copy") ? "Copied." : "The translation is selected, ready to copy.";
  }
}

// A card for each sentence: why to check it, its close match, and its correction

function reasons({ fromMemory, confidence, doubts }) {
  if (fromMemory) return "An approved translation.";
  const unsure = confidence < settings.lowConfidence ? ["The model is unsure of this translation."] : [];
  return [...unsure, ...doubts.map(code => settings.doubts[code])].join(" ");
}

function card(sentence, sign) {
  const item = document.getElementById("card").content.firstElementChild.cloneNode(true), { match } = sentence;
  const part = selector => item.querySelector(selector);
  part(".original").textContent = sentence.source;
  part(".translation").textContent = sentence.translation;
  part(".verdict span").textContent = reasons(sentence);
  part(".verdict strong").textContent = reasons(sentence) && `${sign}:`;
  if (match) {
    part(".match strong").textContent = `Close match in the memory, ${Math.min(99, Math.floor(100 * match.similarity))}% alike`;
    part(".match .original").append(...withDifferences(match.source, sentence.source));
    part(".match .translation").textContent = match.translation;
  } else {
    part(".match").remove();
  }
  if (settings.corrections) allowCorrection(part, sentence);
  else item.querySelectorAll("button, form").forEach(each => each.remove());
  return item;
}

// `text`, with the words that `other` lacks in bold.
function withDifferences(text, other) {
  const words = each => Array.from(new Intl.Segmenter(undefined, { granularity: "word" }).segment(each), ({ segment }) => segment);
  const known = new Set(words(other));
  return words(text).map(word => (known.has(word) || !word.trim() ? word : make("b", { textContent: word })));
}

function allowCorrection(part, { source: q, translation, match }) {
  const [form, editor, opener, save] = ["form", "textarea", ".correct", ".save"].map(part);
  const refresh = () => {
    form.hidden = !drafts.has(q);
    opener.hidden = drafts.has(q);
    editor.value = drafts.get(q) ?? "";
  };
  const open = text => {
    drafts.set(q, text);
    refresh();
    editor.focus();
  };
  const close = () => {
    drafts.delete(q);
    refresh();
    opener.focus();
  };
  opener.onclick = () => open(translation);
  if (match) part(".adopt").onclick = () => open(match.translation);
  part(".cancel").onclick = close;
  editor.oninput = () => drafts.set(q, editor.value);
  editor.onkeydown = event => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    save.click();
  };
  form.onsubmit = async event => {
    event.preventDefault();
    save.disabled = editor.readOnly = true;
    const { error } = await post("suggest", { q, s: editor.value });
    save.disabled = editor.readOnly = false;
    part(".fault").textContent = error ? `Not saved: ${error}` : "";
    if (error) return;
    const place = [...list.children].indexOf(form.closest("li"));
    close();
    await translate();
    note.textContent = "Saved. The correction is used from now on.";
    if (document.activeElement === document.body) list.children[place]?.focus();
  };
  refresh();
}

// Translating a file

async function translateFile(chosen) {
  if (!chosen || choose.disabled) return;
  choose.disabled = true;
  upload.className = "";
  upload.textContent = `Translating ${chosen.name}…`;
  const tooLarge = chosen.size > settings.uploadBytes && { error: `it is larger than the limit of ${settings.uploadBytes / 2 ** 20} MiB.` };
  const { error, translatedFileUrl, deserveALook } = tooLarge || await post("translate_file", { file: chosen });
  choose.disabled = false;
  file.value = "";
  if (error) return Object.assign(upload, { className: "fault", textContent: `${chosen.name} was not translated: ${error}` });
  const path = translatedFileUrl.slice(translatedFileUrl.lastIndexOf("download_file/"));  // a proxy may change what is before it
  const link = make("a", { href: path, download: "", textContent: decodeURIComponent(path.split("/").pop()) });
  upload.replaceChildren("Translated: ", link, deserveALook ? `. The model is unsure of ${counted(deserveALook, "passage")} in it.` : "");
  link.click();
}

function dragged(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop") translateFile(event.dataTransfer.files[0]);
}

source.addEventListener("input", edited);
unwrap.addEventListener("change", edited);
copy.addEventListener("click", copyTranslation);
choose.addEventListener("click", () => file.click());
file.addEventListener("change", () => translateFile(file.files[0]));
["dragover", "dragleave", "drop"].forEach(type => addEventListener(type, dragged));
addEventListener("pageshow", edited);  // the browser may have restored the text
addEventListener("beforeunload", event => list.querySelector("form:not([hidden])") && event.preventDefault());
