import { render } from "preact";

import { App } from "./app/app";
import { applyTheme } from "./app/theme";
import { returnToWantedView } from "./app/wanted-view";
import { Connection } from "./stream/connection";
import { comeBack } from "./stream/sso";
import "./styles/index.css";

applyTheme();
returnToWantedView();
render(<App connection={new Connection()} ssoOutcome={comeBack()} />, document.body);

// A browser keeps a page that was left, to show it again at Back. By then its reader may have signed out.
addEventListener("pagehide", ({ persisted }) => {
  if (persisted) render(null, document.body);
});
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) location.reload();
});
