//! `--watch` on a real terminal, which tmux provides.

use std::process::Command;

use adsum_tests::eventually;
use adsum_tests::process::{User, binary};

struct Tmux<'a>(&'a User);

impl Tmux<'_> {
    fn run(&self, arguments: &[&str]) -> String {
        let mut command = Command::new("tmux");
        command.arg("-uS").arg(self.0.home().join("tmux")).args(arguments);
        command.env_clear().env("HOME", self.0.home()).env("PATH", "/usr/bin:/bin").env("LANG", "C.UTF-8");
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    }

    /// Waits for a text, and returns the screen with all that has scrolled off it.
    #[track_caller]
    fn await_text(&self, text: &str) -> String {
        eventually(|| self.run(&["capture-pane", "-p", "-S", "-"]), |screen| screen.contains(text))
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

#[test]
fn the_table_is_redrawn_in_place_with_bars_and_shows_nothing_as_ready_when_cut_off() {
    let _turn = super::turn();
    let user = User::default();
    let mut up = user.start("up --demo --listen 127.0.0.1:0");
    up.said("In another terminal");
    let tmux = Tmux(&user);
    tmux.run(&[
        "new-session",
        "-d",
        "-x",
        "110",
        "-y",
        "24",
        binary().to_str().unwrap(),
        "get-deployments",
        "shop/checkout",
        "--watch",
    ]);

    let screen = tmux.await_text("░ 2.4.0 ");
    assert!(screen.contains("█ 2.3.9 6/6"), "{screen}");
    let screen = tmux.await_text("exited with code 1");
    assert_eq!((screen.matches("LOCATION").count(), screen.matches("eu-1").count()), (1, 1), "{screen}");

    up.kill();
    let screen = tmux.await_text("nothing shown is current");
    assert_eq!(screen.matches("unknown").count(), 3, "{screen}");
}
