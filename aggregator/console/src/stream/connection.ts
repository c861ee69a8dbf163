// The tab's one stream. It says what is in view, gathers the parts that come back, and reconnects by itself.

import { type Api, socketUrl } from "../api";
import { probe } from "./sign-in";

/** A frame comes every 2 s or sooner. A link that is cut without a word would otherwise pass for a quiet one. */
const SILENCE_MS = 8000;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;

export type Subscription = Omit<Api["Subscription"], "id">;

export interface Live {
  status: "connecting" | "live" | "lost" | "signed-out";
  /** Why it is lost or signed out, if that is known. */
  why?: string;
  token?: Api["Token"];
  version?: string;
  roster?: Api["RosterSummary"];
  /** All parts so far, and what they are of. */
  frame?: Api["LiveFrame"];
  subject?: string;
  /** The aggregator's time of the last frame. */
  asOf?: string;
}

/** Frames of one subject can stand in for each other for a moment, as during a scroll. Those of two times cannot. */
export function subjectOf({ view, filter }: Subscription): string {
  if (view.type === "fleet") return `fleet ${view.at ?? ""}`;
  return `${view.type} ${(view.type === "release" ? filter?.release : filter?.workload) ?? ""}`;
}

/** All of it but how far the matrix is scrolled. */
const question = (subscription: Subscription): string =>
  JSON.stringify({ ...subscription, view: { ...subscription.view, rows: 0, columns: 0 } });

export class Connection {
  state: Live = { status: "connecting" };
  onChange?: (state: Live) => void;

  #socket?: WebSocket;
  #subscription?: Subscription;
  #id = 0;
  #firstIdOfSubject = 0;
  #heardAt = 0;
  /** The aggregator's clock less ours, so that ages are right however this machine's is set. */
  #skew = 0;
  #failures = 0;
  #retry?: number;

  constructor() {
    const check = (): void => {
      if (this.#socket && Math.abs(Date.now() - this.#heardAt) > SILENCE_MS) void this.#lose();
    };
    setInterval(check, 1000);
    // Timers hardly run in a hidden tab, and not at all while the machine sleeps.
    document.addEventListener("visibilitychange", check);
  }

  now(): number {
    return Date.now() + this.#skew;
  }

  open(): void {
    this.#drop();
    if (this.state.status === "signed-out") this.#set({ status: "connecting" });
    const socket = new WebSocket(socketUrl("v1/live"));
    socket.onopen = () => this.#send();
    socket.onmessage = (event: MessageEvent<string>) => this.#receive(JSON.parse(event.data) as Api["LiveMessage"]);
    socket.onclose = () => void this.#lose();
    this.#socket = socket;
    this.#heardAt = Date.now();
  }

  /** Forgets all that was shown. */
  signedOut(why?: string): void {
    this.#drop();
    this.#set({ status: "signed-out", why });
  }

  subscribe(subscription: Subscription): void {
    if (JSON.stringify(subscription) === JSON.stringify(this.#subscription)) return;
    if (!this.#subscription || subjectOf(subscription) !== subjectOf(this.#subscription))
      this.#firstIdOfSubject = this.#id + 1;
    // What is left from before the loss is no answer to another question.
    const isOther = this.#subscription && question(subscription) !== question(this.#subscription);
    if (isOther && this.state.status === "lost") this.#set({ ...this.state, frame: undefined });
    this.#subscription = subscription;
    this.#send();
  }

  #send(): void {
    if (!this.#subscription || this.#socket?.readyState !== WebSocket.OPEN) return;
    this.#socket.send(JSON.stringify({ ...this.#subscription, id: ++this.#id } satisfies Api["Subscription"]));
  }

  #receive(message: Api["LiveMessage"]): void {
    this.#heardAt = Date.now();
    if (message.type === "hello") {
      const same = this.state.token?.id === message.token.id;
      this.#set({ ...(same ? this.state : { status: "connecting" }), token: message.token, version: message.version });
    } else if (message.type === "error") {
      // A proxy that signs people in has the next token by now.
      if (message.code === "token_expired") this.open();
      else if (message.status === 401) this.signedOut(message.message);
      else void this.#lose(message.message);
    } else if (message.type === "frame" && this.#subscription && message.id >= this.#firstIdOfSubject) {
      this.#skew = Date.parse(message.time) - this.#heardAt;
      this.#failures = 0;
      const { frame: before, roster } = this.state;
      const addsTo = before?.id === message.id && !before.refused && !message.refused;
      this.#set({
        ...this.state,
        status: "live",
        why: undefined,
        roster: message.roster ?? roster,
        frame: addsTo ? { ...before, ...message } : message,
        subject: subjectOf(this.#subscription),
        asOf: message.time,
      });
    }
  }

  async #lose(why?: string): Promise<void> {
    this.#drop();
    if (this.state.status !== "connecting") this.#set({ ...this.state, status: "lost", why: why ?? this.state.why });
    // A browser does not tell a page why its websocket failed, so a plain request has to.
    const answer = await probe();
    if (this.#socket || this.state.status === "signed-out") return;
    if (answer.is === "signed-out") {
      this.signedOut(answer.why ?? (this.state.token && "the sign-in has ended, or its token was revoked"));
      return;
    }
    const blocked = answer.is === "signed-in" && this.#failures > 1;
    const guess = blocked
      ? "the aggregator answers, but its stream does not: check that any proxy passes websockets"
      : undefined;
    this.#set({ ...this.state, status: "lost", why: why ?? answer.why ?? guess });
    const wait = Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** this.#failures++);
    this.#retry = setTimeout(() => this.open(), wait * (0.5 + Math.random() / 2));
  }

  #drop(): void {
    clearTimeout(this.#retry);
    if (!this.#socket) return;
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = undefined;
  }

  #set(state: Live): void {
    this.state = state;
    this.onChange?.(state);
  }
}
