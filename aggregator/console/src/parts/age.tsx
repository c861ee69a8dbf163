import { type ComponentChildren, createContext, type JSX } from "preact";
import { useContext, useEffect, useMemo, useState } from "preact/hooks";

import { duration, moment } from "../format";

interface Time {
  now: () => number;
  /** While the stream is lost: the time of its last frame, after which nothing is known. */
  lostAt?: string;
  isPast?: boolean;
}

const Clock = createContext<Time>({ now: () => Date.now() });

/** Redraws every age once a second, by the aggregator's clock. */
export function Ticking({ now, lostAt, children }: Time & { children: ComponentChildren }): JSX.Element {
  const [tick, setTick] = useState({ now });
  useEffect(() => {
    const timer = setInterval(() => setTick((tick) => ({ ...tick })), 1000);
    return () => clearInterval(timer);
  }, []);
  const time = useMemo(() => ({ ...tick, lostAt }), [tick, lostAt]);
  return <Clock.Provider value={time}>{children}</Clock.Provider>;
}

/** Takes every age within it against a past time, if there is one. */
export function AsOf({ time, children }: { time?: string; children: ComponentChildren }): JSX.Element {
  const stopped = useMemo(() => ({ now: () => Date.parse(time ?? ""), isPast: true }), [time]);
  return time ? <Clock.Provider value={stopped}>{children}</Clock.Provider> : <>{children}</>;
}

export const useIsPast = (): boolean => Boolean(useContext(Clock).isPast);

export const useNow = (): number => useContext(Clock).now();

export const useLostAt = (): string | undefined => useContext(Clock).lostAt;

export function Age({ of, suffix = "" }: { of: string; suffix?: string }): JSX.Element {
  return (
    <time dateTime={of} onPointerEnter={(event) => (event.currentTarget.title = moment(of))}>
      {duration(useNow() - Date.parse(of)) + suffix}
    </time>
  );
}

/** For what may be drawn at a past time, where "ago" would read as live. */
export function Ago({ of }: { of: string }): JSX.Element {
  return <Age of={of} suffix={useIsPast() ? " before" : " ago"} />;
}
