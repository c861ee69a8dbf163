# shellcheck shell=bash
# Nodes that die or join. They have no kubelet, so the scene writes what one would; the controllers are real.

scenes+=(nodes)

# register NAME POOL: a node that is not ready yet.
register() {
  jq -n --arg name "$1" --arg pool "$2" --arg zone "$cluster-b" '{cpu: "2", memory: "4Gi", pods: "110"} as $capacity
    | {apiVersion: "v1", kind: "Node", status: {$capacity, allocatable: $capacity},
       metadata: {$name, labels: {($pool): "yes", "kubernetes.io/hostname": $name, "topology.kubernetes.io/zone": $zone}}}' |
    quietly create -f -
  heartbeat "$1" False KubeletNotReady
}

# heartbeat NODE [STATUS REASON]: the controller gives a node up 50 seconds after its last one.
heartbeat() {
  set_status "node/$1" "$(jq -n --arg status "${2:-True}" --arg reason "${3:-KubeletReady}" '{status: {conditions: [
    {type: "Ready", $status, $reason, lastHeartbeatTime: (now | todate)} + if $ARGS.positional == [] then {} else
      {lastTransitionTime: (now | todate)} end]}}' --args "${@:2}")"
}

# run_pods NODE: says that its pending pods run and are ready.
run_pods() {
  local pod status
  k get pods --field-selector "spec.nodeName=$1,status.phase=Pending" -o json | jq -r '(now | todate) as $now | .items[]
    | "\(.metadata.name) \({status: {phase: "Running", startTime: $now,
        conditions: [{type: ("Initialized", "ContainersReady", "Ready"), status: "True", lastTransitionTime: $now}],
        containerStatuses: [.spec.containers[]
          | {name, image, imageID: "", ready: true, started: true, restartCount: 0, state: {running: {startedAt: $now}}}]}})"' |
    while read -r pod status; do set_status "pod/$pod" "$status"; done
}

# evict POD: what a kubelet that is short of memory writes.
evict() {
  set_status "pod/$1" "$(k get "pod/$1" -o json | jq '(now | todate) as $now | {status: {
    phase: "Failed", reason: "Evicted", message: "The node was low on resource: memory.",
    conditions: [({type: ("ContainersReady", "Ready"), status: "False", reason: "PodFailed"},
      {type: "DisruptionTarget", status: "True", reason: "TerminationByKubelet"}) + {lastTransitionTime: $now}],
    containerStatuses: [.status.containerStatuses[] | . + {ready: false, started: false,
      state: {terminated: {exitCode: 137, reason: "Error", startedAt: .state.running.startedAt, finishedAt: $now}}}]}}')"
}

nodes() {
  local old='pod.nodeSelector.old = "yes"'
  local tolerant="$old"' | pod.tolerations = [{operator: "Exists"}]'
  quietly label "node/$cluster" old=yes new=yes
  register doomed old
  heartbeat doomed True
  until [[ -z $(k get node/doomed -o 'jsonpath={.spec.taints}') ]]; do sleep 0.5; done
  workload DaemonSet plain null localhost/web:v1 "$old"
  workload DaemonSet tolerant null localhost/web:v1 "$tolerant"
  workload DaemonSet blocked null localhost/web:v1 "$tolerant"
  workload DaemonSet unblocked null localhost/web:v1 "$tolerant | .spec.updateStrategy.rollingUpdate.maxUnavailable = 2"
  workload DaemonSet spreading null localhost/web:v1 'pod.nodeSelector.new = "yes"'
  workload Deployment stranded 1 localhost/web:v1 'pod.nodeSelector["kubernetes.io/hostname"] = "doomed"'
  workload Deployment straddling 2 localhost/web:v1 "$old"' | pod.affinity.podAntiAffinity
    .requiredDuringSchedulingIgnoredDuringExecution = [{labelSelector: .spec.selector, topologyKey: "kubernetes.io/hostname"}]'
  sleep 4
  run_pods doomed
  heartbeat doomed
  settle daemonset/{plain,tolerant,blocked,unblocked,spreading} deployment/{stranded,straddling}
  start_recording
  at 5
  register joiner new
  at 10
  heartbeat joiner True
  at 22
  run_pods joiner
  at 40
  heartbeat joiner
  quietly wait node/doomed --for condition=Ready=Unknown --timeout 1m
  at 65
  heartbeat joiner
  roll daemonset/blocked localhost/web:v2
  roll daemonset/unblocked localhost/web:v2
  at 80
}
