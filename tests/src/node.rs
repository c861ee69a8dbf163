//! The programs in `tests/node`: an OpenID provider, and an MCP client.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::process::User;
use crate::{assert_in_module, eventually};

/// It ends with its input.
struct Script(Child);

impl Script {
    fn start(user: &User, name: &str, arguments: &[&str]) -> (Self, BufReader<ChildStdout>) {
        let folders = std::env::var_os("PATH").unwrap();
        let node = std::env::split_paths(&folders).map(|it| it.join("node")).find(|it| it.is_file()).unwrap();
        let mut command: Command = user.program(node);
        command.arg(format!("{}/node/{name}.js", env!("CARGO_MANIFEST_DIR"))).args(arguments);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        (Self(child), output)
    }

    fn say(&self, line: impl std::fmt::Display) {
        writeln!(self.0.stdin.as_ref().unwrap(), "{line}").unwrap();
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

pub struct Provider {
    script: Script,
    said: Arc<Mutex<Vec<String>>>,
    _user: User,
}

impl Provider {
    /// Its URL is `http://127.0.0.1:PORT`.
    pub fn start(port: u16, token_seconds: u32, redirect_uris: &[&str]) -> Self {
        assert_in_module(&["sso"]);
        let port = port.to_string();
        let user = User::default();
        let seconds = token_seconds.to_string();
        let (script, output) = Script::start(&user, "provider", &[&[&*port, &seconds], redirect_uris].concat());
        let provider = Self { script, said: Arc::default(), _user: user };
        let said = provider.said.clone();
        std::thread::spawn(move || output.lines().map_while(Result::ok).for_each(|it| said.lock().unwrap().push(it)));
        provider.await_times("listening", 1);
        provider
    }

    /// How many of its lines begin so.
    pub fn times(&self, start: &str) -> usize {
        self.said.lock().unwrap().iter().filter(|line| line.starts_with(start)).count()
    }

    #[track_caller]
    pub fn await_times(&self, start: &str, times: usize) {
        eventually(|| self.times(start), |seen| *seen >= times);
    }

    /// Ends every sign-in, as when people leave a company.
    pub fn revoke(&self) {
        let before = self.times("done");
        self.script.say("revoke");
        self.await_times("done", before + 1);
    }
}

pub struct Assistant {
    script: Script,
    answers: BufReader<ChildStdout>,
}

impl Assistant {
    /// `server` is a URL, or a program and its arguments. Either way the token is the user's.
    pub fn connect(user: &User, server: &[&str]) -> Self {
        assert_in_module(&["mcp"]);
        let (script, answers) = Script::start(user, "assistant", server);
        Self { script, answers }
    }

    fn ask(&mut self, question: Value) -> Value {
        self.script.say(question);
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("the client has ended")
    }

    pub fn tools(&mut self) -> Vec<Value> {
        serde_json::from_value(self.ask(json!([]))["tools"].take()).unwrap()
    }

    #[track_caller]
    fn answer(&mut self, tool: &str, arguments: Value, is_error: bool) -> String {
        let answer = self.ask(json!([tool, arguments]));
        let text = answer["text"].as_str().unwrap();
        println!("--- {tool} {arguments}: {} tokens\n{text}", answer["tokens"]);
        assert_eq!(answer["isError"], is_error);
        assert!(answer["tokens"].as_u64().unwrap() <= 2_000);
        text.to_owned()
    }

    /// An answer, which must fit in 2,000 tokens.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.answer(tool, arguments, false)
    }

    #[track_caller]
    pub fn refusal(&mut self, tool: &str, arguments: Value) -> String {
        self.answer(tool, arguments, true)
    }
}
