# shellcheck shell=bash
# What a recording of the sample fleet has beside watch events: containers' logs, and what its hosts answer.

# The first state is dated back by this many seconds, so that it does not read as news.
backdated_by=11500

demo_scene() {
  local resources=("${resources[@]}") architecture=amd64 checked=. started='' extras output=cli/demo/${1//_/-}.jsonl
  local with_authors='["Deployment", "StatefulSet", "DaemonSet", "CronJob"]'
  extras=$(mktemp -d)
  begin "${1//_/-}"
  "$1"
  kill "$log_copier"
  finish "$extras/watches"
  { cat "$extras/watches"; log_events; [[ ! -f $extras/hosts ]] || cat "$extras/hosts"; } |
    jq -c --argjson started "${started%???}" --argjson by "$backdated_by" --arg architecture "$architecture" '
      def seconds: sub("[.][0-9]+"; "") | fromdate;
      if .recorded then .uid = "{location}" else . end
      | def is_old: type == "string" and test("^[0-9-]{10}T[0-9:.]+Z$") and seconds < $started;
        if .object then .object |= walk(if is_old then seconds - $by | todate else . end) else . end
      | select(.resource == "nodes").object.metadata.labels["kubernetes.io/arch", "beta.kubernetes.io/arch"] = $architecture' |
    sed "s/$cluster-a/{location}a/g; s/$cluster/{location}-node/g" >"$output"
  rm -r "$extras"
}

# The kubelet deletes the logs of earlier runs and of deleted pods, so they are copied all along.
start_demo() {
  local kubelet
  kubelet=$(tests/cluster pid "$cluster" kubelet)
  sleep 3
  start_recording
  mkdir "$extras/logs"
  cp -r "/proc/$kubelet/root/var/log/pods/." "$extras/logs"
  while sleep 0.5; do cp -ru "/proc/$kubelet/root/var/log/pods/." "$extras/logs" 2>/dev/null || true; done &
  log_copier=$!
}

# A log's path is NAMESPACE_POD_UID/CONTAINER/RUN.log, and its lines are TIME STREAM F TEXT.
log_events() {
  jq -Rc --argjson started "$started" '(input_filename | capture("_(?<pod>[^_/]+)_[^_/]+/(?<container>[^/]+)/(?<run>[0-9]+)[.]log$")) as $file
    | capture("^(?<second>[^.]+)(?<fraction>[.][0-9]+)Z [a-z]+ F (?<text>.*)$")
    | {ms: ([((.second + "Z" | fromdate) + ("0" + .fraction | tonumber)) * 1000 - $started, 0] | max | floor), resource: "log",
       object: ($file + {run: ($file.run | tonumber), time: (.second + "Z"), text})}' "$extras"/logs/*/*/*.log
}

# host NAMESPACE WORKLOAD HOST DAYS: routes the host to the workload. Its certificate lasts 90 days, and has so many left.
host() {
  local namespace=$1 key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes) issued
  issued="$(date -u -d "$(($4 - 89)) days" +%F) 00:00:00"
  openssl req -x509 "${key[@]}" -subj '/CN=Example CA' -keyout "$work/ca.key" -out "$work/ca.crt" 2>/dev/null
  TZ=UTC FAKETIME=$issued LD_PRELOAD=$(echo /usr/lib/*/faketime/libfaketime.so.1) openssl req -x509 "${key[@]}" -days 90 \
    -subj "/CN=$3" -addext "subjectAltName=DNS:$3" -addext basicConstraints=CA:FALSE -CA "$work/ca.crt" -CAkey "$work/ca.key" \
    -keyout "$work/host.key" -out "$work/$3.crt" 2>/dev/null
  service "$2" '.spec.ports[0].targetPort = 8080'
  ingress "$2" 80 ".spec.rules[0].host = \"$3\" | .spec.tls = [{hosts: [\"$3\"], secretName: \"tls\"}]"
  address "ingress/$2" 192.0.2.10
  answer "$3" 200
}

# answer HOST STATUS: what the host answers from now on. No ingress controller runs here, so the scene says.
answer() {
  local ms=0
  [[ -z $started ]] || ms=$(($(date +%s%3N) - started))
  jq -nc --argjson ms "$ms" --arg name "$1" --argjson status "$2" --rawfile certificate "$work/$1.crt" \
    '{$ms, resource: "host", object: {$name, address: "192.0.2.10", $certificate, $status}}' >>"$extras/hosts"
}
