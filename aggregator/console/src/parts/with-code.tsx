import type { ComponentChildren } from "preact";

/** Backticks within a word are another program's own, as in a Traefik rule. */
const QUOTED = /(?<=^|\s)`([^`]+)`/;

/** A message, with what it quotes in backticks set as code. All of it stays text. */
export function withCode(message: string): ComponentChildren {
  const parts = message.split(QUOTED);
  if (parts.length === 1) return message;
  return <span>{parts.map((part, position) => (position % 2 === 1 ? <code key={position}>{part}</code> : part))}</span>;
}
