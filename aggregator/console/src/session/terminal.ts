// xterm.js, under a content security policy that allows no inline style.

import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import "@xterm/xterm/css/xterm.css";

const MAX_BACKLOG_BYTES = 512 << 10;
/** It starts by cancelling any escape sequence that the gap has cut in two. */
const GAP = "\x18\r\n[output came too fast, and some was dropped]\r\n";

interface Listener {
  onInput: (bytes: Uint8Array) => void;
  onResize: (columns: number, rows: number) => void;
  onLeave: () => void;
}

export interface Screen {
  write: (bytes: Uint8Array) => void;
  size: () => [columns: number, rows: number];
  close: () => void;
}

// It writes `style` attributes and elements. The policy refuses those, and allows the same through the CSS object model.
// Its own `documentOverride` reaches only some of them.

HTMLSpanElement.prototype.setAttribute = function (name: string, value: string): void {
  if (name === "style") this.style.cssText = value;
  else Element.prototype.setAttribute.call(this, name, value);
};

/** Returns the sheets that stand in for the `style` elements which `open` makes. */
function withoutStyleElements(open: () => void): CSSStyleSheet[] {
  const sheets: CSSStyleSheet[] = [];
  const create = document.createElement.bind(document);
  const standIn = (tag: string): HTMLElement => {
    if (tag !== "style") return create(tag);
    const sheet = new CSSStyleSheet();
    sheets.push(sheet);
    return Object.defineProperty(create("template"), "textContent", { set: (text: string) => sheet.replaceSync(text) });
  };
  Object.defineProperty(document, "createElement", { value: standIn, configurable: true });
  try {
    open();
  } finally {
    Reflect.deleteProperty(document, "createElement");
  }
  document.adoptedStyleSheets.push(...sheets);
  return sheets;
}

/** A browser's websocket cannot be slowed down. So in a flood the oldest output goes, and the prompt after it is kept. */
function pacedWriter(terminal: Terminal): Screen["write"] {
  let backlog: Uint8Array[] = [];
  let size = 0;
  let busy = false;
  let dropped = false;
  const drain = (): void => {
    busy = backlog.length > 0;
    if (!busy) return;
    if (dropped) terminal.write(GAP);
    const batch = backlog;
    backlog = [];
    size = 0;
    dropped = false;
    for (const bytes of batch) terminal.write(bytes, bytes === batch.at(-1) ? drain : undefined);
  };
  return (bytes) => {
    backlog.push(bytes);
    size += bytes.length;
    while (size > MAX_BACKLOG_BYTES && backlog.length > 1) {
      size -= backlog.shift()?.length ?? 0;
      dropped = true;
    }
    if (!busy) drain();
  };
}

export function openTerminal(parent: HTMLElement, { onInput, onResize, onLeave }: Listener): Screen {
  const { fontFamily, color, backgroundColor } = getComputedStyle(parent);
  const terminal = new Terminal({
    fontFamily,
    fontSize: 13,
    scrollback: 5000,
    theme: { foreground: color, background: backgroundColor },
  });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  const sheets = withoutStyleElements(() => terminal.open(parent));
  // Text from a cluster stays text, so a program's hyperlinks are swallowed.
  terminal.parser.registerOscHandler(8, () => true);
  fit.fit();
  terminal.onData((text) => onInput(new TextEncoder().encode(text)));
  terminal.onBinary((text) => onInput(Uint8Array.from(text, (character) => character.charCodeAt(0))));
  terminal.onResize(({ cols, rows }) => onResize(cols, rows));
  // Tab and Escape belong to the shell, so the keyboard needs another way out.
  terminal.attachCustomKeyEventHandler((event) => {
    const leaves = event.key === "Escape" && event.shiftKey;
    if (leaves) {
      event.preventDefault();
      onLeave();
    }
    return !leaves;
  });
  const sizes = new ResizeObserver(() => fit.fit());
  sizes.observe(parent);
  terminal.focus();

  return {
    write: pacedWriter(terminal),
    size: () => [terminal.cols, terminal.rows],
    close() {
      sizes.disconnect();
      terminal.dispose();
      document.adoptedStyleSheets = document.adoptedStyleSheets.filter((sheet) => !sheets.includes(sheet));
    },
  };
}
