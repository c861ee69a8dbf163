# shellcheck shell=bash
# Services and Ingresses. No controller here gives addresses, so the scene writes them.

scenes+=(routes)

# service NAME [JQ]: port 80 of the workload of that name.
service() {
  jq -n --arg name "$1" '{apiVersion: "v1", kind: "Service", metadata: {$name},
    spec: {selector: {app: $name}, ports: [{name: "http", port: 80, targetPort: "http"}]}} | '"${2:-.}" | quietly apply -f -
}

# ingress NAME PORT [JQ]: NAME.shop.test, to that port of the Service of that name.
ingress() {
  jq -n --arg name "$1" --argjson number "$2" '{apiVersion: "networking.k8s.io/v1", kind: "Ingress", metadata: {$name},
    spec: {rules: [{host: "\($name).shop.test",
      http: {paths: [{path: "/", pathType: "Prefix", backend: {service: {$name, port: {$number}}}}]}}]}} | '"${3:-.}" |
    quietly apply -f -
}

address() { set_status "$1" "{\"status\": {\"loadBalancer\": {\"ingress\": [{\"ip\": \"$2\"}]}}}"; }

routes() {
  local name
  start_recording
  at 2
  service addressed
  ingress addressed 80 '.spec.tls = [{hosts: [.spec.rules[0].host], secretName: "tls-key"}]'
  service unaddressed
  ingress unaddressed 80
  service wrong-port
  ingress wrong-port 81
  address ingress/wrong-port 192.0.2.10
  service wrong-target '.spec.ports[0].targetPort = "web"'
  ingress wrong-target 80
  address ingress/wrong-target 192.0.2.10
  service selectorless 'del(.spec.selector)'
  ingress selectorless 80
  address ingress/selectorless 192.0.2.10
  service balanced '.spec.type = "LoadBalancer"'
  at 8
  for name in addressed unaddressed wrong-port wrong-target selectorless balanced; do
    workload Deployment "$name" 1 localhost/web:v1 'app.ports = [{name: "http", containerPort: 8080}]'
  done
  settle deployment/{addressed,unaddressed,wrong-port,wrong-target,selectorless,balanced}
  at 20
  k get pod "$(pod_of selectorless)" -o json | jq '{apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice",
    metadata: {name: "selectorless-1", labels: {"kubernetes.io/service-name": "selectorless"}}, addressType: "IPv4",
    ports: [{name: "http", port: 8080}], endpoints: [{addresses: [.status.podIP], conditions: {ready: true},
      targetRef: ({kind} + (.metadata | {namespace, name, uid}))}]}' | quietly apply -f -
  at 24
  address ingress/addressed 192.0.2.10
  address service/balanced 192.0.2.20
  at 30
}
