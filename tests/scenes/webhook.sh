# shellcheck shell=bash
# Pods that admission has made unlike their template.

scenes+=(webhook)

# Moves every image to a mirror, and puts the sidecar that an annotation names first, as some meshes do.
mutator='
import base64, http.server, json, ssl, sys

class Mutator(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["request"]
        pod = request["object"]
        containers = [{**each, "image": each["image"].replace("localhost/", "localhost/mirror/")}
                      for each in pod["spec"]["containers"]]
        if sidecar := pod["metadata"].get("annotations", {}).get("example.test/sidecar"):
            containers.insert(0, {"name": "mesh-proxy", "image": sidecar, "command": ["sh", "/bin/serve"]})
        patch = json.dumps([{"op": "replace", "path": "/spec/containers", "value": containers}])
        response = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch",
                    "patch": base64.b64encode(patch.encode()).decode()}
        body = json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass

server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Mutator)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(*sys.argv[1:])
server.socket = tls.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()'

webhook() {
  local server port sidecar='.spec.template.metadata.annotations["example.test/sidecar"]'
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mutator \
    -addext subjectAltName=IP:10.244.0.1 -keyout "$work/key" -out "$work/crt" 2>/dev/null
  mkfifo "$work/port"
  python3 -c "$mutator" "$work/crt" "$work/key" >"$work/port" &
  server=$!
  read -r port <"$work/port"
  tests/cluster reach "$cluster" "$port"
  jq -n --arg url "https://10.244.0.1:$port/" --rawfile crt "$work/crt" '{apiVersion: "admissionregistration.k8s.io/v1",
    kind: "MutatingWebhookConfiguration", metadata: {name: "mutator"}, webhooks: [{name: "mutator.example.test",
      clientConfig: {$url, caBundle: ($crt | @base64)}, sideEffects: "None", admissionReviewVersions: ["v1"],
      rules: [{operations: ["CREATE"], apiGroups: [""], apiVersions: ["v1"], resources: ["pods"]}]}]}' | quietly apply -f -
  image localhost/mirror/web:v1 "$serves"
  image localhost/mirror/web:v2 "sleep 1; $serves"
  image localhost/mesh:v1 'exec sleep 9999999'
  image localhost/mesh:crash 'exit 8'
  image localhost/web:v3 "$serves"
  workload Deployment meshed 2 localhost/web:v1 "$sidecar"' = "localhost/mesh:v1"'
  settle deployment/meshed
  start_recording
  at 3
  workload Deployment bad-sidecar 1 localhost/web:v1 "$sidecar"' = "localhost/mesh:crash"'
  workload Deployment unmirrored 1 localhost/web:v3
  at 10
  roll deployment/meshed localhost/web:v2
  at 28
  settle deployment/meshed
  kill "$server"
}
