// Numbers and names as the page shows them.

// element is the only way in which anything gets into the page, and it makes text of every string.
function element(tag, properties = {}, ...children) {
  const e = Object.assign(document.createElement(tag), properties);
  e.append(...children);
  return e;
}

const byId = (id) => document.getElementById(id);

const grouped = new Intl.NumberFormat("en");
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

const exact = (n) => grouped.format(n);
const signed = (n, format = exact) => (n > 0 ? "+" : n < 0 ? "−" : "") + format(Math.abs(n));
const percent = (part, whole) => `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;
const counted = (n, noun) => `${exact(n)} ${noun}${n === 1 ? "" : "s"}`;
const direction = (n) => n > 0 ? "up" : n < 0 ? "down" : "";

function rounded(bytes) {
  if (bytes >= 999500) return `${threeDigits.format(bytes / 1e6)} MB`;
  return bytes >= 1000 ? `${threeDigits.format(bytes / 1e3)} kB` : `${bytes} B`;
}

// ruler returns a function that gives the width of a text in one of the style sheet's fonts.
function ruler(font) {
  const context = element("canvas").getContext("2d");
  context.font = getComputedStyle(document.documentElement).getPropertyValue(`--${font}-font`);
  return (text) => context.measureText(text).width;
}

const rulers = { name: ruler("name"), plain: ruler("plain"), heading: ruler("heading"), tile: ruler("tile"), group: ruler("group") };

// fit shortens a name to a width in pixels.
function fit(name, width, measure) {
  const narrowestLetter = 3;
  for (let room = Math.floor(width / narrowestLetter); room > 1;) {
    const short = shorten(name, room), taken = measure(short);
    if (taken <= width) return short;
    room = Math.min(short.length - 1, Math.ceil(short.length * width / taken));
  }
  return "…";
}

// shorten fits a name to so many letters. Names differ most in their last two parts, so it keeps those.
// It drops the paths inside brackets and the first parts, then ever more of the brackets, and only
// then the middle of a word.
function shorten(name, room) {
  if (name.length <= room) return name;
  const parts = partsOfName(name), deepest = 3, fewestLetters = 9;
  for (let depth = deepest; depth >= 0; depth--) {
    const text = lastParts(parts.map((part) => fold(part, depth)), room);
    if (text) return text;
  }
  const bare = parts.map(bareWord), last = bare.at(-1), left = room - last.length;
  if (bare.length > 1 && left >= fewestLetters) return lastParts(bare, room) ?? cutMiddle(bare.at(-2), left) + last;
  return bare.length > 1 && left > 0 ? `…${last}` : cutMiddle(last || name, room);
}

// lastParts joins as many of the last parts as fit, unless those say too little. One part is enough
// only if it has a long word and its arguments.
function lastParts(parts, room) {
  const all = parts.join("");
  if (all.length <= room) return all;
  let text = "", count = 0;
  for (; text.length + parts.at(-1 - count).length < room; count++) text = parts.at(-1 - count) + text;
  return count >= 2 || /^\w{12,}[<[(]\W*\w/.test(text) ? `…${text}` : null;
}

function cutMiddle(text, room) {
  if (text.length <= room) return text;
  const head = (room - 1) >> 1;
  return `${text.slice(0, head)}…${text.slice(text.length - (room - 1 - head))}`.toWellFormed();
}

// An operator's name, or an arrow, has brackets that enclose nothing.
const tokens = /operator(?:\(\)|\[\]|[^\w\s(]{1,3})|->|::|[\p{L}\p{N}_$]+|[^]/gu;
const opens = (token) => "<([".includes(token);
const closes = (token) => ">)]".includes(token);
const separates = (token) => token === "::" || token === "." || token === "/";

// partsOfName cuts a path of C++, Rust, Go or files after each separator that is outside brackets. Each
// part is a list of tokens. A number, or a file's extension, stays with the part before it.
function partsOfName(name) {
  const parts = [[]];
  let level = 0;
  for (const token of name.match(tokens)) {
    parts.at(-1).push(token);
    if (opens(token)) level++;
    else if (closes(token) && level > 0) level--;
    else if (separates(token) && level === 0) parts.push([]);
  }
  if (parts.length > 1 && /\.(?:\d*|[a-z]{1,4})$/.test(name)) parts.push(parts.splice(-2).flat());
  return parts;
}

// fold returns a part without the paths inside its brackets, and with "…" for what is more than depth
// brackets deep. Brackets around a whole part, as in <T as Trait> or (*T), do not count.
function fold(part, depth) {
  const out = [], most = opens(part[0]) ? depth + 1 : depth;
  let level = 0;
  for (const token of part) {
    if (closes(token) && level > 0) level--;
    if (level > most) {
      if (out.at(-1) !== "…") out.push("…");
    } else if (token === "::" && level > 0 && /^\w/.test(out.at(-1))) {
      out.pop();
    } else {
      out.push(token);
    }
    if (opens(token)) level++;
  }
  return out.join("");
}

// bareWord returns a part with no brackets. Of a qualifier that is all in brackets, it keeps the type.
function bareWord(part) {
  const text = fold(part, 0), separator = separates(part.at(-1)) ? part.at(-1) : "";
  const type = separator && opens(part[0]) && (/ for \W*(\w+)/.exec(text) ?? /(\w+)/.exec(text.replace(/^<impl /, "")));
  return type ? type[1] + separator : text.replace(/<…>|\(…\)|\[…\]| const$/g, "");
}
