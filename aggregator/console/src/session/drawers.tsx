// A log and a terminal, below whatever view is shown. They outlive it, so that looking around ends no shell.

import { type ComponentChildren, createContext, type JSX } from "preact";
import { useCallback, useRef, useState } from "preact/hooks";

import { Drawer, type Target } from "./drawer";
import { mayEndShell } from "./live-shell";

export const OpenSession = createContext<(target: Target) => void>(() => undefined);

export function Drawers({ children }: { children: ComponentChildren }): JSX.Element {
  const [targets, setTargets] = useState<(Target & { serial: number })[]>([]);
  const serials = useRef(0);

  const open = useCallback((target: Target): void => {
    if (target.action === "exec" && !mayEndShell("start another")) return;
    const added = { ...target, serial: ++serials.current };
    setTargets((targets) => [...targets.filter((it) => it.action !== target.action), added]);
  }, []);
  const close = (target: Target): void => {
    setTargets(targets.filter((it) => it !== target));
    target.opener.focus();
  };
  return (
    <OpenSession.Provider value={open}>
      {children}
      <div class="drawers">
        {targets.map((target) => (
          <Drawer key={target.serial} target={target} onClose={() => close(target)} />
        ))}
      </div>
    </OpenSession.Provider>
  );
}
