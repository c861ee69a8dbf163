# shellcheck shell=bash
# The sample fleet: a commit updates shop/checkout. cli/src/servers/demo.rs plays each scene in one or more locations.

demo_scenes+=(works crashes edited store stuck_store)

works() {
  full_cluster 6 60 succeeds
  start_demo
  deliver 6
  at 66
}

crashes() {
  architecture=arm64
  full_cluster 6 60 succeeds
  image "$registry/checkout:2.4.0" "echo 'INFO  checkout 2.4.0 is starting'
    echo 'INFO  loading the fraud check from /opt/fraud/libscore.so'
    echo 'FATAL cannot load libscore.so: it is built for x86-64, and this machine is aarch64'; exit 1"
  start_demo
  deliver 6
  at 90
}

# An edit by hand leaves the pods of payments ready and its requests failing, until it is undone.
edited() {
  full_cluster 3 9 fails
  start_demo
  deliver 3
  at 44
  namespace=pay quietly set env deployment/payments BANK_URL=https://bank.example/v3
  namespace=pay quietly rollout status deployment/payments
  answer pay.example.com 500
  at 105
  namespace=pay quietly rollout undo deployment/payments
  namespace=pay quietly rollout status deployment/payments
  answer pay.example.com 200
  at 120
}

# A store's machine is slow.
store() {
  shop 2
  log_agent
  shop_release
  image "$registry/checkout:2.4.0" "echo 'INFO  checkout 2.4.0 is starting'; sleep 18; $serves"
  start_demo
  deliver 2
  at 85
}

# It lacks the log agent, which the fleet expects everywhere.
stuck_store() {
  shop 2
  shop_release
  flux_cannot_fetch
  start_demo
  at 2
}

# full_cluster REPLICAS DAYS OUTCOME: the days that the certificate of payments has left, and how the invoices' run ends.
full_cluster() {
  checked='.metadata.annotations["adsum/check"] = "/healthz"'
  shop "$1"
  host shop checkout shop.example.com 60
  payments
  host pay payments pay.example.com "$2"
  orders_db
  log_agent
  invoices "$3"
  shop_release
}

# deliver REPLICAS
deliver() {
  at 31
  flux_fetched "$new_commit"
  at 32
  flux_applying "$new_commit"
  at 34
  checkout "$1" 2.4.0 'app.env += [{name: "FRAUD_CHECK", value: "enabled"}] | app.resources.limits.memory = "384Mi"'
  flux_applied "$new_commit"
}
