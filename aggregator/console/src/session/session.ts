// A websocket to one replica. docs/api.md has the protocol.

import { type Api, socketUrl } from "../api";

const INPUT = 0;
/** Well under the largest message that the aggregator takes. */
const INPUT_CHUNK_BYTES = 16_384;

export interface SessionRequest {
  workload: string;
  replica?: string;
  container?: string;
  action: Api["Action"];
}

interface Message {
  started?: Api["ChosenReplica"];
  note?: string;
  exited?: number;
  failed?: { code: string; message: string };
}

export interface SessionProgress {
  picked?: Api["ChosenReplica"];
  note?: string;
  ended?: string;
  failed?: boolean;
}

export interface Listener {
  onData: (bytes: Uint8Array) => void;
  onProgress: (progress: SessionProgress) => void;
}

function ending(action: Api["Action"], code: number, picked?: Api["ChosenReplica"]): string {
  if (action.type !== "logs") return `exited with code ${code}`;
  return picked?.previous && picked.restarted
    ? "end of the run before: its container has started again"
    : "end of the log: its container has ended";
}

export class Session {
  #socket: WebSocket;
  #progress: SessionProgress = {};

  constructor(location: string, request: SessionRequest, { onData, onProgress }: Listener) {
    const advance = (step: SessionProgress): void => {
      if (!this.#progress.ended) onProgress((this.#progress = { ...this.#progress, ...step }));
    };
    const socket = (this.#socket = new WebSocket(socketUrl(`v1/locations/${encodeURIComponent(location)}/session`)));
    socket.binaryType = "arraybuffer";
    socket.onopen = () => socket.send(JSON.stringify({ open: request }));
    socket.onclose = () => advance({ ended: "the connection to the aggregator ended", failed: true });
    socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
      if (typeof data !== "string") {
        onData(new Uint8Array(data).subarray(1));
        return;
      }
      const { started, note, exited, failed } = JSON.parse(data) as Message;
      if (started)
        advance({
          picked: started,
          note: started.note ?? (started.problem ? `when this was opened: ${started.problem}` : undefined),
        });
      else if (note) advance({ note });
      else if (failed) advance({ ended: failed.message, failed: true });
      else if (exited !== undefined) advance({ ended: ending(request.action, exited, this.#progress.picked) });
    };
  }

  write(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; at += INPUT_CHUNK_BYTES) {
      this.#send(Uint8Array.of(INPUT, ...bytes.subarray(at, at + INPUT_CHUNK_BYTES)));
    }
  }

  resize(columns: number, rows: number): void {
    this.#send(JSON.stringify({ resize: { columns, rows } }));
  }

  close(): void {
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
  }

  #send(data: string | Uint8Array<ArrayBuffer>): void {
    if (this.#progress.picked && this.#socket.readyState === WebSocket.OPEN) this.#socket.send(data);
  }
}
