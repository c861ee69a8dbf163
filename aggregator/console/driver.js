// Drives Chromium for the end-to-end tests. Each line in is a command and its arguments, and each line out its answer.

import { createInterface } from "node:readline";

import axe from "axe-core";
import { chromium } from "playwright-core";

const [executablePath, patience] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath,
  // The browser's own services must not reach past loopback either.
  args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-quic"],
});
const context = await browser.newContext({
  ignoreHTTPSErrors: true,
  viewport: { width: 1440, height: 900 },
  timezoneId: "UTC",
});
context.setDefaultTimeout(Number(patience));
const page = await context.newPage();

const seen = { faults: [], requests: [], sockets: [], bytes: 0 };
page.on("pageerror", (error) => seen.faults.push(error.message));
page.on("request", (request) => seen.requests.push(request.url()));
page.on("websocket", (socket) => {
  seen.sockets.push(socket.url());
  socket.on("framereceived", ({ payload }) => (seen.bytes += payload.length));
});
await context.exposeFunction("reportFault", (fault) => seen.faults.push(fault));
await context.addInitScript(() => {
  addEventListener("securitypolicyviolation", (it) =>
    globalThis.reportFault(`${it.violatedDirective}: ${it.blockedURI}`),
  );
});

const commands = {
  visit: async (url) => void (await page.goto(url)),
  texts: (selector) => page.locator(selector).allInnerTexts(),
  click: (selector) => page.locator(selector).first().click(),
  fill: (selector, text) => page.fill(selector, text),
  press: (key) => page.keyboard.press(key),
  type: (text) => page.keyboard.type(text),
  evaluate: (script) => page.evaluate(script),
  seen: () => seen,
  emptyCache: async () => void (await (await context.newCDPSession(page)).send("Network.clearBrowserCache")),
  screenshot: async (path) => void (await page.screenshot({ path, animations: "disabled" })),
  async look(width, height, colorScheme) {
    await page.setViewportSize({ width, height });
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
  },
  async audit() {
    await page.evaluate(axe.source);
    const { violations } = await page.evaluate(() => globalThis.axe.run({ preload: false }));
    return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...values] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ value: await commands[name](...values) }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message }));
  }
}
await browser.close();
