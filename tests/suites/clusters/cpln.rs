//! Control Plane's own CLI against real pods, through a reverse proxy that ends TLS and adds a path.

use std::fs::File;

use adsum_tests::cpln::{Cpln, SCRIPT};
use adsum_tests::eventually;
use adsum_tests::nginx::Nginx;
use adsum_tests::process::{Process, fixed_port};
use adsum_tests::tmux::Tmux;
use serde_json::json;

use super::jobs::job;
use super::{SingleCluster, front_page};
use crate::{assert_each, assert_mentions};

#[test]
fn it_reads_runs_connects_and_forwards() {
    let mut lab = SingleCluster::start("--org acme", "--allow-exec");
    lab.serve_web(2);
    let proxy = Nginx::before(&format!("https://127.0.0.1:{}", lab.server.port), "", &lab.server.user, &lab.cluster);
    let token = lab.server.user.run("token create --role operator --namespace shop");
    let cpln = Cpln::new(lab.server.user.home(), &proxy.url, &token);
    cpln.variables
        .iter()
        .filter(|(name, _)| *name != "PATH")
        .for_each(|(name, value)| lab.server.user.set(name, value));

    reads(&lab, &cpln, &proxy);
    runs(&lab, &cpln);
    connects(&lab);
    forwards(&cpln);
    assert_each(&lab.server.user.items("audit"), |entry| entry["client"] == "cpln");

    lab.collector.kill();
    eventually(|| lab.server.user.items("locations"), |locations| locations[0]["link"] == "disconnected");
    assert_mentions(&cpln.fail("workload exec web -- true"), &["not connected"]);
    assert_eq!(lab.server.user.items("audit")[0]["reason"], "location_unavailable");
    assert_eq!(cpln.json("workload replica get web")["items"], json!([]));
}

fn reads(lab: &SingleCluster, cpln: &Cpln, proxy: &Nginx) {
    lab.cluster.apply(&job("migrate", "true"));
    lab.cluster.kubectl("run debug --image localhost/app:v1");
    let container = json!({"name": "app", "image": "localhost/app:v1", "command": ["true"]});
    let job = json!({"spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [container]}}}});
    let spec = json!({"schedule": "0 0 29 2 *", "jobTemplate": job});
    lab.cluster
        .apply(&json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "report"}, "spec": spec}));
    lab.cluster.kubectl("create job by-hand --from cronjob/report");
    eventually(|| lab.status("report")["jobExecutions"][0]["status"].clone(), |status| status == "successful");
    lab.await_verdict("migrate", "ready Completed", "");
    lab.await_verdict("debug", "ready Ready", "");

    let pods = lab.pods("web");
    for (command, words) in [
        ("org get", ["acme", "acme"]),
        ("gvc get", ["shop", "east"]),
        ("location get", ["east", "live"]),
        ("workload get", ["migrate", "debug"]),
        ("workload get-deployments migrate", ["east", "ready=true"]),
        ("workload get web", ["READY", "true"]),
        ("workload get-deployments web", ["east", "ready=true"]),
        ("workload replica get web", [&*pods[0], &*pods[1]]),
        ("workload cron get report", ["by-hand", "Successful"]),
        ("workload eventlog web", ["east", "v1"]),
    ] {
        assert_mentions(&cpln.run(command), &words);
    }
    let remote = &cpln.json("workload get-deployments web")["items"][0]["status"]["remote"];
    assert_eq!(*remote, format!("{}/remote/east/shop/web", proxy.url));
}

fn runs(lab: &SingleCluster, cpln: &Cpln) {
    let pod = lab.pods("web").remove(1);
    assert_mentions(&cpln.run(&format!("workload exec web --location east --replica {pod} -- hostname")), &[&pod]);
    let mut failing = cpln.command("workload exec web -- sh -c");
    failing.arg("echo out; echo err >&2; exit 7");
    let (code, output, _) = Process::start(failing).outcome();
    assert_eq!(code, Some(7));
    assert_mentions(&output, &["out\n", "err\n"]);

    let (_, checksum, _) = lab.server.user.shell("head -c 20000000 /dev/urandom | tee sent | sha256sum").outcome();
    let mut piped = cpln.command("workload exec web --stdin -- sha256sum");
    piped.stdin(File::open(lab.server.user.home().join("sent")).unwrap());
    let (code, output, _) = Process::start(piped).outcome();
    assert_eq!((code, output), (Some(0), checksum));

    assert_mentions(&cpln.fail("workload exec web -- absent"), &["could not be run"]);
    assert_mentions(&cpln.fail("workload exec web --replica etcd-0 -- true"), &["has no replica etcd-0"]);
    lab.server.user.write("small", "text");
    for copy in ["cp small web:/tmp", "cp web:/www/index.html page"] {
        assert_mentions(&cpln.fail(copy), &["`cpln cp` is not supported"]);
    }
}

fn connects(lab: &SingleCluster) {
    let path = std::env::var("PATH").unwrap();
    let tmux =
        Tmux::start(&lab.server.user, &format!("PATH='{path}' {SCRIPT} workload connect web; echo ended $?; cat"));
    tmux.await_text("/ # ");
    tmux.enter("sh -c 'while :; do stty size; sleep 0.2; done'");
    tmux.await_text("24 110");
    tmux.resize(91, 17);
    tmux.await_text("17 91");
    tmux.press("C-c");
    tmux.await_text("^C");
    tmux.enter("exit 5");
    tmux.await_text("ended 5");
}

fn forwards(cpln: &Cpln) {
    let [open, closed] = [fixed_port(), fixed_port()];
    let mut forward = Process::start(cpln.command(&format!("port-forward web {open}:80 {closed}:9")));
    let page = || front_page(&format!("localhost:{open}")).map_err(|error| error.kind());
    assert_eq!(eventually(page, |page| *page != Err(std::io::ErrorKind::ConnectionRefused)).unwrap(), "v1\n");
    assert_eq!(page().unwrap(), "v1\n");
    let _ = front_page(&format!("localhost:{closed}"));
    assert_eq!(forward.wait(), Some(1));
    assert_mentions(&(forward.stdout() + &forward.stderr()), &["nothing listens on port 9"]);
}
