import { type ComponentChildren, createContext, type JSX } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";

import { duration, moment } from "../format";

const Clock = createContext({ now: (): number => Date.now() });

/** Redraws every age once a second, by the aggregator's clock. */
export function Ticking({ now, children }: { now: () => number; children: ComponentChildren }): JSX.Element {
  const [clock, setClock] = useState({ now });
  useEffect(() => {
    const timer = setInterval(() => setClock((clock) => ({ ...clock })), 1000);
    return () => clearInterval(timer);
  }, []);
  return <Clock.Provider value={clock}>{children}</Clock.Provider>;
}

export const useNow = (): number => useContext(Clock).now();

export function Age({ of, suffix = "" }: { of: string; suffix?: string }): JSX.Element {
  return (
    <time dateTime={of} title={moment(of)}>
      {duration(useNow() - Date.parse(of)) + suffix}
    </time>
  );
}
