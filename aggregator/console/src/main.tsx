import { render } from "preact";

import { App } from "./shell/app";
import { applyTheme } from "./shell/theme";
import { returnToWantedView } from "./shell/wanted-view";
import { Connection } from "./stream/connection";
import "./styles/index.css";

applyTheme();
returnToWantedView();
render(<App connection={new Connection()} />, document.body);
