# shellcheck shell=bash
# One location of the sample fleet.

demo() {
  local location=$1 new_checkout=$2 shop=registry.example/shop
  begin "$location"
  for name in checkout:2.3.9 cart:1.8.2 stock-db:16.4 log-agent:0.9.1; do image "$shop/$name" "$serves"; done
  image "$shop/checkout:2.4.0" "$new_checkout"
  workload Deployment checkout "$3" "$shop/checkout:2.3.9" '.spec.strategy.rollingUpdate = {maxSurge: 1, maxUnavailable: 0}'
  workload Deployment cart 2 "$shop/cart:1.8.2"
  workload StatefulSet stock-db 1 "$shop/stock-db:16.4"
  workload DaemonSet log-agent null "$shop/log-agent:0.9.1"
  quietly expose deployment checkout --port 80 --target-port 8080
  settle deployment/checkout deployment/cart statefulset/stock-db daemonset/log-agent
  start_recording
  if [[ -n $new_checkout ]]; then
    sleep 10
    roll deployment/checkout "$shop/checkout:2.4.0"
    sleep 55
  fi
  finish "cli/demo/$location.jsonl"
}
