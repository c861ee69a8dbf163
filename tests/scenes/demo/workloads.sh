# shellcheck shell=bash
# What the sample fleet runs. No operator or Argo CD runs here, so the scene writes their statuses.

registry=registry.example/shop

# server NAME VERSION [SCRIPT]: an image that logs its start, and serves beside the script.
server() {
  image "$registry/$1:$2" "echo 'INFO  $1 $2 is starting'; sleep 1; echo 'INFO  listening on :8080'; (${3:-:}) & $serves"
}

# new_kind KIND GROUP/VERSION: a CRD that takes any object.
new_kind() {
  local plural=${1,,}s
  jq -n --arg kind "$1" --arg plural "$plural" --arg group "${2%/*}" --arg name "${2#*/}" '{
    apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata: {name: "\($plural).\($group)"},
    spec: {$group, scope: "Namespaced", names: {$kind, $plural}, versions: [{$name, served: true, storage: true,
      schema: {openAPIV3Schema: {type: "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}' | quietly create -f -
  quietly wait --for condition=Established crd --all
  resources+=("apis/$2/$plural")
}

# checkout REPLICAS VERSION [JQ]
checkout() {
  manifest Deployment checkout "$1" "$registry/checkout:$2" "$checked"'
    | .spec.strategy.rollingUpdate = {maxSurge: 1, maxUnavailable: 0}
    | app.env = [{name: "STOCK_DB", value: "stock-db:5432"}] | app.resources.limits.memory = "256Mi" | '"${3:-.}" | flux_apply
}

# shop REPLICAS
shop() {
  local orders='while sleep 9; do echo "INFO  POST /orders 201 in $((RANDOM % 60 + 20))ms"; done'
  server checkout 2.3.9 "$orders"
  server checkout 2.4.0 "$orders"
  server cart 1.8.2
  server catalog 5.1.0
  server stock-db 16.4
  checkout "$1" 2.3.9
  manifest Deployment cart 2 "$registry/cart:1.8.2" | flux_apply
  manifest Deployment catalog 1 "$registry/catalog:5.1.0" | flux_apply
  manifest StatefulSet stock-db 1 "$registry/stock-db:16.4" | flux_apply
  settle deployment/{checkout,cart,catalog} statefulset/stock-db
}

# invoices succeeds|fails: a CronJob that has run once. `@every` keeps its next run a day away, whenever it is played.
invoices() {
  local namespace=billing ending="echo 'INFO  sent 412 invoices'" outcome=Complete
  quietly create namespace billing
  [[ $1 == succeeds ]] || ending="echo 'ERROR the mail server said: 552 mailbox quota exceeded'; exit 2" outcome=Failed
  image "$registry/invoices:1.3.0" "echo 'INFO  412 orders have no invoice'; sleep 6; $ending"
  every() {
    manifest CronJob invoices null "$registry/invoices:1.3.0" "del(app.readinessProbe) | pod.restartPolicy = \"Never\"
      | .apiVersion = \"batch/v1\" | .spec = {schedule: \"@every $1\", jobTemplate: {spec: {backoffLimit: 0, template: .spec.template}}}" |
      quietly apply -f -
  }
  every 10s
  until [[ -n $(k get jobs -o name) ]]; do sleep 0.2; done
  every 24h
  quietly wait --for "condition=$outcome" --timeout 1m jobs --all
}

# A Helm release with a hook.
payments() {
  local chart=$work/payments namespace=pay
  local labels='.metadata.labels = {"app.kubernetes.io/instance": "payments", "helm.sh/chart": "payments-1.6.0"}'
  server payments 4.11.2 "while sleep 9; do case \$BANK_URL in
    */v2) echo 'INFO  POST /charges 200';; *) echo 'ERROR POST /charges 500: the bank has no API of that version';; esac; done"
  image "$registry/migrate:4.11.2" "echo 'INFO  applying migration 0042_refund_reason'; sleep 2; echo 'INFO  done'"
  mkdir -p "$chart/templates"
  echo '{apiVersion: v2, name: payments, version: 1.6.0, appVersion: 4.11.2}' >"$chart/Chart.yaml"
  manifest Deployment payments 2 "$registry/payments:4.11.2" "$labels | $checked
    | app.env = [{name: \"BANK_URL\", value: \"https://bank.example/v2\"}]" >"$chart/templates/payments.yaml"
  manifest Job migrate null "$registry/migrate:4.11.2" "$labels | .metadata.annotations[\"helm.sh/hook\"] = \"pre-install\"
    | .apiVersion = \"batch/v1\" | del(.spec.selector, app.readinessProbe) | pod.restartPolicy = \"Never\"" >"$chart/templates/migrate.yaml"
  tests/cluster helm "$cluster" install payments "$chart" --namespace pay --create-namespace --wait >/dev/null
}

# A cluster of CloudNativePG.
orders_db() {
  local namespace=data image=$registry/postgres:17.2 number
  quietly create namespace data
  server postgres 17.2
  new_kind Cluster postgresql.cnpg.io/v1
  jq -n --arg imageName "$image" '{apiVersion: "postgresql.cnpg.io/v1", kind: "Cluster", metadata: {name: "orders-db"},
    spec: {instances: 2, $imageName}, status: {phase: "Cluster in healthy state", instances: 2, readyInstances: 2}}' |
    k create -o json -f - >"$work/owner"
  for number in 1 2; do
    manifest Pod "orders-db-$number" null "$image" 'app.name = "postgres" | .apiVersion = "v1" | .spec = pod' |
      jq --slurpfile owner "$work/owner" \
        '.metadata.ownerReferences = [$owner[] | {apiVersion, kind, controller: true} + (.metadata | {name, uid})]' |
      quietly create -f -
  done
  quietly wait --for condition=Ready --timeout 1m pods --all
}

# An Application of Argo CD.
log_agent() {
  local namespace=monitoring
  quietly create namespace monitoring
  quietly create namespace argocd
  server log-agent 0.9.1
  manifest DaemonSet log-agent null "$registry/log-agent:0.9.1" \
    '.metadata.annotations["argocd.argoproj.io/tracking-id"] = "monitoring:apps/DaemonSet:monitoring/log-agent"' |
    quietly create --field-manager argocd-controller -f -
  settle daemonset/log-agent
  new_kind Application argoproj.io/v1alpha1
  jq -n '"c41f0e97a2d85b3c6e1f4a09d7b2c85e3f6a1d40" as $revision | (now | todate) as $now
    | {repoURL: "https://git.example/platform/monitoring", path: "log-agent", targetRevision: "main"} as $source
    | [{group: "apps", version: "v1", kind: "DaemonSet", namespace: "monitoring", name: "log-agent", status: "Synced"}] as $resources
    | {apiVersion: "argoproj.io/v1alpha1", kind: "Application", metadata: {name: "monitoring"},
       spec: {$source, destination: {name: "in-cluster", namespace: "monitoring"}, syncPolicy: {automated: {}}},
       status: {sync: {status: "Synced", $revision, comparedTo: {$source}}, health: {status: "Healthy"}, $resources,
         history: [{id: 1, $revision, $source, deployedAt: $now}],
         operationState: {operation: {sync: {$revision}}, phase: "Succeeded", startedAt: $now, finishedAt: $now,
           syncResult: {$revision, $resources}}}}' | namespace=argocd quietly create -f -
}
