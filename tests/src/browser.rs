//! One tab of a real browser, driven through `aggregator/console/driver.js`. Selectors are Playwright's.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::{WAIT_TIMEOUT, assert_in_module, eventually};

pub struct Browser {
    driver: RefCell<(Child, BufReader<ChildStdout>)>,
    _turn: MutexGuard<'static, ()>,
}

impl Browser {
    /// Chromium, unless `ADSUM_TEST_BROWSER` is `firefox-esr`.
    pub fn start() -> Self {
        Self::of(&std::env::var("ADSUM_TEST_BROWSER").unwrap_or("chromium".to_owned()))
    }

    pub fn firefox() -> Self {
        Self::of("firefox-esr")
    }

    /// Browsers take turns, since each takes much of a small machine.
    fn of(program: &str) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        assert_in_module(&["console"]);
        let _turn = TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let folders = std::env::var_os("PATH").unwrap();
        let path = std::env::split_paths(&folders).map(|folder| folder.join(program)).find(|it| it.is_file());
        let mut driver = Command::new("node")
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../aggregator/console/driver.js"))
            .arg(path.unwrap_or_else(|| panic!("there is no {program}; run `tests/console install`")))
            .arg(WAIT_TIMEOUT.as_millis().to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(driver.stdout.take().unwrap());
        Self { driver: (driver, answers).into(), _turn }
    }

    #[track_caller]
    fn ask(&self, command: Value) -> Value {
        let (driver, answers) = &mut *self.driver.borrow_mut();
        let mut line = String::new();
        writeln!(driver.stdin.as_mut().unwrap(), "{command}").unwrap();
        answers.read_line(&mut line).unwrap();
        let mut answer: Value = serde_json::from_str(&line).expect("the driver has ended");
        assert!(answer["error"].is_null(), "{command}: {}", answer["error"].as_str().unwrap_or_default());
        answer["value"].take()
    }

    #[track_caller]
    pub fn visit(&self, url: &str) {
        self.ask(json!(["visit", url]));
    }

    /// The browser's Back button.
    pub fn back(&self) {
        self.ask(json!(["back"]));
    }

    /// Opens the console, and types a token into its form.
    #[track_caller]
    pub fn sign_in(&self, url: &str, token: &str) {
        self.visit(url);
        self.fill("#token", token);
        self.press("Enter");
        self.await_text(".connection-status", "Live");
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.ask(json!(["click", selector]));
    }

    #[track_caller]
    pub fn fill(&self, selector: &str, text: &str) {
        self.ask(json!(["fill", selector, text]));
    }

    /// Picks the option of a menu that has this value.
    #[track_caller]
    pub fn select(&self, selector: &str, value: &str) {
        self.ask(json!(["select", selector, value]));
    }

    /// Whether to agree to what the page asks from now on. At first it does.
    pub fn agree(&self, agrees: bool) {
        self.ask(json!(["agree", agrees]));
    }

    pub fn press(&self, key: &str) {
        self.ask(json!(["press", key]));
    }

    pub fn type_text(&self, text: &str) {
        self.ask(json!(["type", text]));
    }

    #[track_caller]
    pub fn evaluate(&self, script: &str) -> Value {
        self.ask(json!(["evaluate", script]))
    }

    pub fn forget_cookies(&self) {
        self.ask(json!(["forgetCookies"]));
    }

    pub fn empty_cache(&self) {
        self.ask(json!(["emptyCache"]));
    }

    /// Sets the window's size, and the system's theme.
    pub fn look(&self, (width, height): (u32, u32), theme: &str) {
        self.ask(json!(["look", width, height, theme]));
    }

    /// The text of each element that fits, with one space for any run of them.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let texts = strings(self.ask(json!(["texts", selector])));
        texts.iter().map(|text| Vec::from_iter(text.split_whitespace()).join(" ")).collect()
    }

    /// Waits for an element that fits and has this in its text, and returns all of that.
    #[track_caller]
    pub fn await_text(&self, selector: &str, part: &str) -> String {
        let texts = eventually(|| self.texts(selector), |texts| texts.iter().any(|text| text.contains(part)));
        texts.into_iter().find(|text| text.contains(part)).unwrap()
    }

    #[track_caller]
    pub fn await_texts(&self, selector: &str, expected: &[&str]) {
        eventually(|| self.texts(selector), |texts| texts == expected);
    }

    /// So far: `faults` (uncaught errors and breaches of the content security policy), the `questions` that the page
    /// asked, or the URLs of `requests` or, in Chromium, `sockets`.
    pub fn seen(&self, what: &str) -> Vec<String> {
        strings(self.ask(json!(["seen"]))[what].take())
    }

    /// What all websockets have brought so far.
    pub fn bytes_received(&self) -> u64 {
        self.ask(json!(["seen"]))["bytes"].as_u64().unwrap()
    }

    /// Checks the page with axe-core, in both themes and at a phone's width too. If `SCREENSHOTS` names a folder,
    /// a picture of each goes there.
    #[track_caller]
    pub fn audit(&self, name: &str) {
        let phone = ("phone", (390, 844));
        let desk = ("desk", (1440, 900));
        let mut faults = Vec::new();
        for ((device, size), theme) in [(phone, "dark"), (phone, "light"), (desk, "dark"), (desk, "light")] {
            self.look(size, theme);
            let found = strings(self.ask(json!(["audit"])));
            faults.extend(found.into_iter().map(|it| format!("{device} {theme}: {it}")));
            let sideways = "[...document.querySelectorAll('html, main')].some(it => it.scrollWidth > it.clientWidth)";
            faults.extend((self.evaluate(sideways) == true).then(|| format!("{device}: it scrolls sideways")));
            if let Ok(folder) = std::env::var("SCREENSHOTS") {
                self.ask(json!(["screenshot", format!("{folder}/{name}-{device}-{theme}.png")]));
            }
        }
        faults.extend(self.seen("faults"));
        assert!(faults.is_empty(), "{name}: {faults:#?}");
    }
}

fn strings(list: Value) -> Vec<String> {
    serde_json::from_value(list).unwrap()
}

impl Drop for Browser {
    /// The end of its input makes the driver close the browser.
    fn drop(&mut self) {
        let _ = self.driver.get_mut().0.wait();
    }
}
