# shellcheck shell=bash
# Why pods do not come up.

scenes+=(neighbours causes containers)

neighbours() {
  workload Deployment web 1 localhost/web:v1 '.spec.template.spec.initContainers = [{name: "proxy", image: "localhost/app:v1", restartPolicy: "Always"}]'
  workload Deployment twin 1 localhost/web:crash '.spec.selector.matchLabels.app = "web" | .spec.template.metadata.labels.app = "web"'
  workload Deployment huge 1 localhost/web:v1 '.spec.template.spec.containers[0].resources.requests.cpu = "900"'
  workload Deployment deaf 1 localhost/web:v1 '.spec.template.spec.containers[0].readinessProbe.httpGet.port = 9'
  workload Deployment typo 1 localhost/web:v1 '.spec.template.spec.containers[0].command = ["/bin/planted-secret"]'
  workload Deployment keyless 1 localhost/web:v1 '.spec.template.spec.containers[0].envFrom = [{secretRef: {name: "db-url"}}]'
  workload Deployment refused 1 localhost/web:v1 '.spec.template.spec.serviceAccountName = "nobody"'
  settle deployment/web
  start_recording
  quietly expose deployment web --port 80 --target-port 8080
  quietly autoscale deployment web --min 2 --max 4 && sleep 25
}

# Faults that come late, go away, or keep a container from being made.
causes() {
  local remembers='pod.volumes = [{name: "state", emptyDir: {}}] | app.volumeMounts = [{name: "state", mountPath: "/state"}]'
  local mounts='app.volumeMounts = [{name: "data", mountPath: "/data"}] | pod.volumes = [{name: "data"}] | pod.volumes[0]'
  image localhost/web:breaks '[ -e /state/ran ] && exit 5; touch /state/ran; httpd -p 8080 -h /www; sleep 30; exit 5'
  image localhost/web:recovers "echo >>/state/runs; [ \$(wc -l </state/runs) -gt 2 ] || exit 4; $serves"
  workload Deployment broken 1 localhost/web:breaks "$remembers"
  workload Deployment dormant 0 localhost/web:v1
  settle deployment/{broken,dormant}
  start_recording
  at 3
  roll deployment/dormant localhost/web:crash
  workload Deployment recovering 1 localhost/web:recovers "$remembers"
  workload Deployment late-image 1 localhost/web:late
  workload Deployment never-pulled 1 localhost/web:missing 'app.imagePullPolicy = "Never"'
  workload Deployment misnamed 1 localhost/Web:v1
  workload Deployment secret-volume 1 localhost/web:v1 "$mounts"'.secret.secretName = "tls-key"'
  workload Deployment config-volume 1 localhost/web:v1 "$mounts"'.configMap.name = "settings"'
  workload Deployment secret-env 1 localhost/web:v1 'app.envFrom = [{secretRef: {name: "db-url"}}]'
  at 10
  quietly scale deployment/dormant --replicas 1
  at 16
  image localhost/web:late "$serves"
  quietly create secret generic tls-key --from-literal key=value
  quietly create secret generic db-url --from-literal URL=value
  at 55
  settle deployment/{recovering,late-image,secret-volume,secret-env}
}

# Probes, gates, init containers and sidecars, and an eviction.
containers() {
  local gate='pod.readinessGates = [{conditionType: "example.test/in-balancer"}]'
  image localhost/web:last-words 'echo planted-secret >/dev/termination-log; exit 2'
  # A kubelet undoes an eviction that it did not make, so this pod starts on a node that has none.
  register cramped spare
  heartbeat cramped True
  quietly cordon "$cluster"
  workload Deployment evicted 1 localhost/web:v1
  until [[ -n $(k get pods --field-selector spec.nodeName=cramped -o name) ]]; do sleep 0.5; done
  run_pods cramped
  quietly cordon cramped
  quietly uncordon "$cluster"
  settle deployment/evicted
  start_recording
  at 3
  workload Deployment not-found 1 localhost/web:v1 'app.readinessProbe += {httpGet: {port: 8080, path: "/absent"}, periodSeconds: 5}'
  workload Deployment exec-probe 1 localhost/web:v1 \
    'app.readinessProbe = {exec: {command: ["sh", "-c", "echo planted-secret; exit 1"]}, periodSeconds: 5}'
  workload Deployment warming 1 localhost/web:slow
  workload Deployment unlive 1 localhost/web:v1 'app.livenessProbe = {httpGet: {port: 8080, path: "/absent"}, periodSeconds: 4}'
  workload Deployment last-words 1 localhost/web:last-words
  workload Deployment gate-shut 1 localhost/web:v1 "$gate"
  workload Deployment gate-opened 1 localhost/web:v1 "$gate"
  workload Deployment init-fails 1 localhost/web:v1 \
    'pod.initContainers = [{name: "migrate", image: "localhost/app:v1", command: ["sh", "-c", "exit 1"]}]'
  workload Deployment init-runs 1 localhost/web:v1 'pod.initContainers = [{name: "migrate", image: "localhost/app:v1"}]'
  workload Deployment sidecar-crashes 1 localhost/web:v1 \
    'pod.initContainers = [{name: "proxy", image: "localhost/app:v1", restartPolicy: "Always", command: ["sh", "-c", "sleep 3; exit 6"]}]'
  at 20
  evict "$(pod_of evicted)"
  heartbeat cramped
  at 25
  set_status "pod/$(pod_of gate-opened)" '{"status": {"conditions": [{"type": "example.test/in-balancer", "status": "True"}]}}'
  at 42
  settle deployment/{warming,gate-opened,evicted}
}
