//! `--watch` on a real terminal.

use adsum_tests::process::User;
use adsum_tests::tmux::Tmux;

#[test]
fn the_table_is_redrawn_in_place_with_bars_and_shows_nothing_as_ready_when_cut_off() {
    let user = User::default();
    let mut up = user.start("up --demo --listen 127.0.0.1:0");
    up.await_output("In another terminal");
    let tmux = Tmux::start(&user, "adsum get-deployments shop/checkout --location eu-1,us-1,store-131 --watch");

    let screen = tmux.await_text("░ 2.4.0 ");
    assert!(screen.contains("█ 2.3.9 6/6"), "{screen}");
    let screen = tmux.await_text("exited with code 1");
    assert_eq!((screen.matches("LOCATION").count(), screen.matches("eu-1").count()), (1, 1), "{screen}");

    up.kill();
    let screen = tmux.await_text("nothing shown is current");
    assert_eq!(screen.matches("unknown").count(), 3, "{screen}");
}
