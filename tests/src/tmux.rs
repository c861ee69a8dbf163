//! A real terminal.

use crate::eventually;
use crate::process::User;

/// One window of 110 by 24. Dropping it hangs up on its program.
pub struct Tmux<'a>(&'a User);

impl<'a> Tmux<'a> {
    pub fn start(user: &'a User, command: &str) -> Self {
        let tmux = Self(user);
        tmux.run(&["new-session", "-d", "-x", "110", "-y", "24", command]);
        tmux
    }

    fn run(&self, arguments: &[&str]) -> String {
        let mut command = self.0.program("tmux");
        command.arg("-uS").arg(self.0.home().join("tmux")).args(arguments).env("LANG", "C.UTF-8");
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    }

    pub fn type_text(&self, text: &str) {
        self.run(&["send-keys", "-l", text]);
    }

    /// Types a line.
    pub fn enter(&self, line: &str) {
        self.type_text(line);
        self.press("Enter");
    }

    /// Presses a key, such as `C-c`.
    pub fn press(&self, key: &str) {
        self.run(&["send-keys", key]);
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.run(&["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]);
    }

    /// Waits for a text, and returns the screen with all that has scrolled off it.
    #[track_caller]
    pub fn await_text(&self, text: &str) -> String {
        eventually(|| self.run(&["capture-pane", "-p", "-J", "-S", "-"]), |screen| screen.contains(text))
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}
