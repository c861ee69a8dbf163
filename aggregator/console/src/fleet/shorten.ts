// Fits a name into a cell of the matrix. A browser cuts off the end, which is often where two names differ.

/** In em, of Inter with tabular figures. An estimate needs no layout, and does not change once the font has come. */
const WIDTHS: [RegExp, number][] = [
  [/[ijl.: ]/, 0.29],
  [/[frt/]/, 0.39],
  [/[mw…@MW]/, 0.91],
  [/[a-z]/, 0.6],
];

/** What is left of a word that is cut, with the mark before it. */
const MIN_LETTERS = 3;

export const widthOf = (text: string, fontSize: number): number =>
  Array.from(text).reduce((sum, char) => sum + (WIDTHS.find(([chars]) => chars.test(char))?.[1] ?? 0.66), 0) * fontSize;

/** Each word with the mark before it. A long one, such as a hash, is in several pieces. */
const piecesOf = (name: string): string[] => name.match(/[^a-z\d]?(?:[a-z]{1,14}|\d{1,8})|./gis) ?? [];

const joinKept = (pieces: (string | undefined)[]): string =>
  pieces
    .map((piece) => piece ?? "…")
    .join("")
    .replace(/…+[-._]?/g, "…");

/** For each piece of a name, how many of its letters tell the name from the others. */
function neededLetters(pieces: string[], others: readonly string[]): number[] {
  const needed = pieces.map(() => 0);
  for (const theirs of [...new Set(others)].map(piecesOf)) {
    const at = pieces.findIndex((piece, position) => piece !== theirs[position]);
    const piece = pieces[at];
    if (piece === undefined) continue;
    const alike = Array.from(piece).findIndex((char, position) => char !== theirs[at]?.[position]);
    needed[at] = Math.max(needed[at] ?? 0, alike < 0 ? piece.length : alike + 1);
  }
  return needed;
}

/** Keeps the words in which other names differ, and as many more as fit, from both ends. */
function shortenUntil(name: string, others: readonly string[], fits: (text: string) => boolean): string {
  if (fits(name)) return name;
  const pieces = piecesOf(name);
  const needed = neededLetters(pieces, others);
  if (!needed.some(Boolean)) needed[0] = 1;
  const kept = pieces.map((piece, position) => (needed[position] ? piece : undefined));
  pieces.forEach((piece, position) => {
    const least = Math.max(MIN_LETTERS, needed[position] ?? 0);
    for (let length = piece.length - 2; kept[position] && length >= least && !fits(joinKept(kept)); length--)
      kept[position] = `${piece.slice(0, length)}…`;
  });
  const add = (position: number): boolean => {
    if (kept[position]) return true;
    if (fits(joinKept(kept.with(position, pieces[position])))) kept[position] = pieces[position];
    return Boolean(kept[position]);
  };
  [0, pieces.length - 1].forEach(add);
  [...pieces.keys()].every(add);
  [...pieces.keys()].reverse().every(add);
  return joinKept(kept);
}

export const shorten = (name: string, others: readonly string[], room: number, fontSize: number): string =>
  shortenUntil(name, others, (text) => widthOf(text, fontSize) <= room);

/** The same on up to two lines, which break after a dash or a gap. */
export function shortenToLines(name: string, others: readonly string[], room: number, fontSize: number): string[] {
  const fits = (line: string): boolean => widthOf(line, fontSize) <= room;
  const lines = (text: string): string[] => {
    const words = text.split(/(?<=[-…])/);
    const first = Math.max(1, words.findLastIndex((_, last) => fits(words.slice(0, last + 1).join(""))) + 1);
    return [words.slice(0, first).join(""), words.slice(first).join("")].filter(Boolean);
  };
  return lines(shortenUntil(name, others, (text) => lines(text).every(fits)));
}
