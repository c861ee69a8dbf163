// Drives a browser for the end-to-end tests. Each line in is a command and its arguments, and each line out its answer.

import { basename } from "node:path";
import { createInterface } from "node:readline";

import axe from "axe-core";
import { chromium, firefox } from "playwright-core";

const [executablePath, patience] = process.argv.slice(2);

// A browser's own services must not reach past loopback either, so neither gets a proxy or can look a name up.
const launchChromium = () =>
  chromium.launch({
    executablePath,
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-quic"],
    // People's browsers keep a page that was left, for Back.
    ignoreDefaultArgs: ["--disable-back-forward-cache"],
  });
const launchFirefox = () =>
  firefox.launch({
    executablePath,
    // This channel speaks WebDriver BiDi, so it needs no patched build. From 1.65, Playwright sends a command that
    // Firefox ESR 153 lacks.
    channel: "moz-firefox",
    firefoxUserPrefs: {
      "network.dns.disabled": true,
      "network.trr.mode": 5,
      "network.proxy.type": 0,
      "network.captive-portal-service.enabled": false,
      "network.connectivity-service.enabled": false,
      "network.http.http3.enable": false,
      "dom.push.connection.enabled": false,
    },
  });
const browser = await (basename(executablePath).startsWith("firefox") ? launchFirefox() : launchChromium());
const context = await browser.newContext({
  ignoreHTTPSErrors: true,
  viewport: { width: 1440, height: 900 },
  timezoneId: "UTC",
});
context.setDefaultTimeout(Number(patience));
const page = await context.newPage();

const seen = { faults: [], questions: [], requests: [], sockets: [], bytes: 0 };
let agrees = true;
page.on("dialog", (dialog) => {
  seen.questions.push(dialog.message());
  void (agrees ? dialog.accept() : dialog.dismiss());
});
page.on("pageerror", ({ message }) => {
  // Firefox logs a websocket that fails, as the first does before signing in, although the page handles it.
  if (!/connection to (the server at )?wss?:/.test(message)) seen.faults.push(message);
});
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
  back: async () => void (await page.goBack()),
  texts: (selector) => page.locator(selector).allInnerTexts(),
  click: (selector) => page.locator(selector).first().click(),
  fill: (selector, text) => page.fill(selector, text),
  select: async (selector, value) => void (await page.selectOption(selector, value)),
  agree: (answer) => void (agrees = answer),
  press: (key) => page.keyboard.press(key),
  type: (text) => page.keyboard.type(text),
  evaluate: (script) => page.evaluate(script),
  seen: () => seen,
  forgetCookies: () => context.clearCookies(),
  emptyCache: async () => void (await (await context.newCDPSession(page)).send("Network.clearBrowserCache")),
  async screenshot(path) {
    const before = seen.faults.length;
    await page.screenshot({ path, animations: "disabled" });
    // In Firefox, Playwright adds a style element for this, which the page's policy refuses.
    await page.evaluate(() => new Promise(requestAnimationFrame));
    seen.faults.push(...seen.faults.splice(before).filter((it) => !it.includes("style-src-elem")));
  },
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
