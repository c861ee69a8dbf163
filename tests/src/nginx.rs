//! nginx in front of a server.

use std::process::Command;
use std::time::Duration;

use crate::eventually;
use crate::lab::Cluster;
use crate::process::{Process, User, fixed_port};

/// nginx cuts a connection that has carried nothing for this long.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(8);

/// nginx ends TLS with the user's certificate, and serves its upstream under `/status`.
pub struct Nginx {
    pub url: String,
    pub port: u16,
    _nginx: Process,
}

impl Nginx {
    /// `directives` are added to its own.
    pub fn before(upstream: &str, directives: &str, user: &User, lab: &Cluster) -> Self {
        let port = fixed_port();
        let idle = IDLE_TIMEOUT.as_secs();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path {it};"));
        let temporary = temporary.join(" ");
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
              access_log off; {temporary}
              server {{
                listen 127.0.0.1:{port} ssl; ssl_certificate tls.crt; ssl_certificate_key tls.key;
                location /status/ {{
                  proxy_pass {upstream}/;
                  proxy_http_version 1.1;
                  proxy_set_header Upgrade $http_upgrade;
                  proxy_set_header Connection $http_connection;
                  proxy_set_header X-Forwarded-Host $http_host;
                  proxy_set_header X-Forwarded-Proto $scheme;
                  proxy_set_header X-Forwarded-Prefix /status;
                  proxy_read_timeout {idle}s;
                  proxy_send_timeout {idle}s;
                  {directives}
                }}
              }}
            }}"
        );
        user.write("nginx.conf", &config);
        let mut command = Command::new(lab.program("nginx"));
        command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(user.home());
        let nginx = Process::start(command);
        eventually(|| (std::net::TcpStream::connect(("127.0.0.1", port)).is_ok(), nginx.stderr()), |(up, _)| *up);
        Self { url: format!("https://127.0.0.1:{port}/status"), port, _nginx: nginx }
    }
}
