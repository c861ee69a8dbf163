# shellcheck shell=bash
# Pods that a controller cannot or will not make.

scenes+=(tight_quota stalls refusals)

tight_quota() {
  quietly create quota pods --hard pods=2
  given Deployment 2 '.spec.strategy.rollingUpdate = {maxSurge: 0, maxUnavailable: 1}
    | .spec.template.spec.terminationGracePeriodSeconds = 6'
  roll deployment/web localhost/web:v2 && settle deployment/web
}

# Rollouts that stop while no pod of the wanted version shows why.
stalls() {
  workload StatefulSet undone 2 localhost/web:v1
  workload DaemonSet adopted null localhost/web:v1
  workload Deployment lingering 1 localhost/web:v1 '.spec.strategy.type = "Recreate"
    | .spec.template.spec.terminationGracePeriodSeconds = 900'
  workload Deployment rationed 1 localhost/web:v1
  settle statefulset/undone daemonset/adopted deployment/lingering deployment/rationed
  roll statefulset/undone localhost/web:missing
  quietly create secret generic path --from-literal V=/planted-secret
  workload StatefulSet mounting 1 localhost/web:v1 '.spec.template.spec.volumes = [{name: "data", emptyDir: {}}]
    | .spec.template.spec.containers[0] += {envFrom: [{secretRef: {name: "path"}}],
      volumeMounts: [{name: "data", mountPath: "/data", subPathExpr: "$(V)"}]}'
  quietly delete daemonset/adopted --cascade=orphan
  quietly create quota sets --hard count/replicasets.apps=2
  sleep 8
  start_recording
  quietly rollout undo statefulset/undone
  workload DaemonSet adopted null localhost/web:v2
  workload StatefulSet podless 1 localhost/web:v1 '.spec.template.spec.serviceAccountName = "nobody"'
  workload DaemonSet uncounted null localhost/web:v1 '.spec.template.spec.serviceAccountName = "nobody"'
  roll deployment/lingering localhost/web:v2
  roll deployment/rationed localhost/web:v2
  sleep 10
}

# rationed QUOTA KIND NAME REPLICAS [JQ]: a workload in a namespace of its name, under that quota.
rationed() {
  local namespace=$3
  quietly create namespace "$namespace"
  quietly create quota ration --hard "$1"
  # Until the quota has been counted, it refuses every pod.
  quietly wait quota/ration --for 'jsonpath={.status.used}'
  workload "$2" "$3" "$4" localhost/web:v1 "${5:-.}"
}

refusals() {
  local name
  rationed pods=1 Deployment surging 1
  rationed requests.cpu=100m Deployment outgrown 1 '.spec.strategy.rollingUpdate = {maxSurge: 0, maxUnavailable: 1}
    | pod.terminationGracePeriodSeconds = 6'
  rationed pods=2 StatefulSet exact 2
  quietly create namespace insecure
  namespace=insecure workload Deployment insecure 1 localhost/web:v1
  workload StatefulSet manual-set 2 localhost/web:v1 '.spec.updateStrategy.type = "OnDelete"'
  workload DaemonSet manual-daemon null localhost/web:v1 '.spec.updateStrategy.type = "OnDelete"'
  for name in deployment/{surging,outgrown,insecure} statefulset/exact; do
    namespace=${name#*/} quietly rollout status --timeout 2m "$name"
  done
  # `rollout status` refuses OnDelete.
  quietly wait statefulset/manual-set --for 'jsonpath={.status.availableReplicas}=2'
  quietly wait daemonset/manual-daemon --for 'jsonpath={.status.numberAvailable}=1'
  quietly label namespace insecure pod-security.kubernetes.io/enforce=restricted
  sleep 2
  start_recording
  at 3
  for name in deployment/{surging,insecure} statefulset/exact; do namespace=${name#*/} roll "$name" localhost/web:v2; done
  namespace=outgrown quietly set resources deployment/outgrown --requests cpu=200m
  roll statefulset/manual-set localhost/web:v2
  roll daemonset/manual-daemon localhost/web:v2
  at 6
  workload StatefulSet accountless-set 1 localhost/web:v1 'pod.serviceAccountName = "latecomer"'
  workload DaemonSet accountless-daemon null localhost/web:v1 'pod.serviceAccountName = "latecomer"'
  workload DaemonSet nowhere null localhost/web:v1 'pod.nodeSelector.gpu = "yes"'
  rationed pods=1 StatefulSet halved 2
  at 20
  quietly create serviceaccount latecomer
  quietly delete pod manual-set-1 "$(pod_of manual-daemon)" --wait=false
  at 32
  quietly delete pod manual-set-0 --wait=false
  at 48
  settle statefulset/accountless-set daemonset/accountless-daemon
}
