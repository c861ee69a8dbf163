import { render } from "preact";

import { App } from "./shell/app";
import { applyTheme } from "./shell/theme";
import { Connection } from "./stream/connection";
import "./styles/index.css";

applyTheme();
render(<App connection={new Connection()} />, document.body);
