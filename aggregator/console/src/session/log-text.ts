// Turns what a program wrote for a terminal into plain lines. None of it is obeyed, so no line can hide another.

/* eslint-disable no-control-regex -- They are the subject here. */

/** The ways in which a program goes back to write over its line. */
const RETURNS = /\x08|\x1b\[[01]?G/g;
/** A sequence with parameters; a title or link, which ends with its line at the latest; or a short sequence. */
const ESCAPES = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?|\x1b[\]PX^_][^\x07\x1b\x9c\n]*|\x1b[ -/]*[0-~]?/g;
const OTHER_CONTROLS = /\p{Cc}(?<![\t\n\r])/gu;
const UNFINISHED_ESCAPE = /\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b\x9c\n]*|[ -/]*)$/;
const LONGEST_ESCAPE = 4096;

export class LogText {
  #unfinished = "";
  #lineHasText = false;
  #hasReturned = false;

  /** The text of the next piece, which may end anywhere. What would write over a line gets a line of its own. */
  next(piece: string): string {
    const text = this.#unfinished + piece;
    this.#unfinished = UNFINISHED_ESCAPE.exec(text.slice(-LONGEST_ESCAPE))?.[0] ?? "";
    const whole = text.slice(0, text.length - this.#unfinished.length);
    const plain = whole.replace(RETURNS, "\r").replace(ESCAPES, "").replace(OTHER_CONTROLS, "");
    return plain.replace(/\r|\n|[^\r\n]+/g, (part) => {
      if (part === "\r") {
        this.#hasReturned = true;
        return "";
      }
      const writesOver = this.#hasReturned && this.#lineHasText && part !== "\n";
      this.#hasReturned = false;
      this.#lineHasText = part !== "\n";
      return writesOver ? `\n${part}` : part;
    });
  }
}
