// The tab's one stream. It says what is in view, gathers the parts that come back, and reconnects by itself.

import { type Api, socketUrl } from "../api";
import { type Answer, Answers, type Question, type Subscription } from "./answers";
import { renew, Renewal } from "./renewal";
import { probe } from "./sign-in";

/** A frame comes every 2 s or sooner. A link that is cut without a word would otherwise pass for a quiet one. */
const SILENCE_MS = 8000;
/** For this long, the answer to one question may stand in for that to the next. */
const SLOW_MS = 2000;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;

export interface Live {
  /** It is `slow` while a new question has gone unanswered for a while, and the stream is not yet given up. */
  status: "connecting" | "live" | "slow" | "lost" | "signed-out";
  /** Why it is lost or signed out, if that is known. */
  why?: string;
  /** Why a link or a sign-out did not work. It lasts no longer than the sign-in during which it came. */
  notice?: string;
  token?: Api["Token"];
  version?: string;
  roster?: Api["RosterSummary"];
  /** The latest. While it is behind, an older one if that is to the present question. */
  answer?: Answer;
}

export const isBehind = ({ status }: Live): boolean => status === "slow" || status === "lost";

export class Connection {
  state: Live = { status: "connecting" };
  onChange?: (state: Live) => void;

  #socket?: WebSocket;
  #subscription?: Subscription;
  #question?: Question;
  #id = 0;
  /** What each subscription that may still be answered asks, by its id. */
  #sent = new Map<number, Question>();
  #answers = new Answers();
  #unansweredSince?: number;
  #heardAt = 0;
  /** The aggregator's clock less ours, so that ages are right however this machine's is set. */
  #skew = 0;
  #failures = 0;
  #retry?: number;
  #greetedAs?: Api["Token"];
  #renewal = new Renewal(() => this.now());

  constructor() {
    const check = (): void => {
      if (this.#socket && Math.abs(Date.now() - this.#heardAt) > SILENCE_MS) void this.#lose();
      else if (this.state.status === "live" && performance.now() - (this.#unansweredSince ?? Infinity) > SLOW_MS)
        this.#set({ ...this.state, status: "slow" });
    };
    setInterval(check, 500);
    // Timers hardly run in a hidden tab, and not at all while the machine sleeps.
    document.addEventListener("visibilitychange", check);
  }

  now(): number {
    return Date.now() + this.#skew;
  }

  open(): void {
    this.#drop();
    if (this.state.status === "signed-out") this.#set({ status: "connecting", notice: this.state.notice });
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
    this.#renewal.follow();
    this.#answers.clear();
    this.#set({ status: "signed-out", why });
  }

  setNotice(notice?: string): void {
    this.#set({ ...this.state, notice });
  }

  subscribe(subscription: Subscription, question: Question): void {
    if (JSON.stringify(subscription) === JSON.stringify(this.#subscription)) return;
    if (question.key !== this.#question?.key) this.#unansweredSince ??= performance.now();
    this.#subscription = subscription;
    this.#question = question;
    if (isBehind(this.state)) this.#set(this.state);
    this.#send();
  }

  #send(): void {
    if (!this.#subscription || !this.#question || this.#socket?.readyState !== WebSocket.OPEN) return;
    this.#sent.set(++this.#id, this.#question);
    this.#socket.send(JSON.stringify({ ...this.#subscription, id: this.#id } satisfies Api["Subscription"]));
  }

  #receive(message: Api["LiveMessage"]): void {
    this.#heardAt = Date.now();
    if (message.type === "hello") {
      const { token, version } = message;
      const same = this.state.token?.id === token.id;
      if (!same) this.#answers.clear();
      this.#greetedAs = token;
      this.#set({ ...(same ? this.state : { status: "connecting", notice: this.state.notice }), token, version });
    } else if (message.type === "error") {
      // A proxy that signs people in has the next token by now.
      if (message.code === "token_expired") this.open();
      else if (message.status === 401) this.signedOut(message.message);
      else void this.#lose(message.message);
    } else if (message.type === "frame") {
      this.#receiveFrame(message);
    }
  }

  #receiveFrame(frame: Api["LiveFrame"]): void {
    const question = this.#sent.get(frame.id);
    if (!question) return;
    for (const id of this.#sent.keys()) if (id < frame.id) this.#sent.delete(id);
    this.#skew = Date.parse(frame.time) - this.#heardAt;
    // The first frame of a stream tells the aggregator's time, by which the token expires.
    if (this.#greetedAs) this.#renewal.follow(this.#greetedAs);
    this.#greetedAs = undefined;
    this.#failures = 0;
    const isAnswered = question.key === this.#question?.key;
    // While a search is typed each frame is a letter behind, and that is not slow.
    const isNext = question.key !== this.state.answer?.question.key;
    if (isAnswered) this.#unansweredSince = undefined;
    else if (isNext) this.#unansweredSince = performance.now();
    this.#set({
      ...this.state,
      status: this.state.status === "slow" && !isAnswered ? "slow" : "live",
      why: undefined,
      roster: frame.roster ?? this.state.roster,
      answer: this.#answers.add(question, frame),
    });
  }

  async #lose(why?: string): Promise<void> {
    this.#drop();
    if (this.state.status !== "connecting") this.#set({ ...this.state, status: "lost", why: why ?? this.state.why });
    // A browser does not tell a page why its websocket failed, so a plain request has to.
    let answer = await probe();
    // The machine may have slept, or the tab have been closed, past the end of an issuer's token.
    if (answer.is === "signed-out" && typeof (await renew()) === "object") answer = await probe();
    if (this.#socket || this.state.status === "signed-out") return;
    if (answer.is === "signed-out") {
      const { token, notice } = this.state;
      this.signedOut(
        token ? (answer.why ?? "the sign-in has ended, or its token was revoked") : (notice ?? answer.why),
      );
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
    this.#sent.clear();
    if (!this.#socket) return;
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = undefined;
  }

  #set(state: Live): void {
    const kept = isBehind(state) && this.#answers.to(this.#question);
    this.state = kept ? { ...state, answer: kept } : state;
    this.onChange?.(this.state);
  }
}
