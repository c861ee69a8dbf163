# The name of this cluster on the aggregator. Required.
location: ""
# The aggregator's URL. Required.
endpoint: ""
# Send the token to an http:// endpoint, such as the aggregator's Service in this same cluster.
allowPlaintext: false

# The location's token. Give it here, or name a Secret that holds it.
token: ""
existingSecret: ""
existingSecretKey: token
# Or else sign in with a token of the ServiceAccount for this audience, to an aggregator that has this cluster as an OIDC
# issuer. It must not be an audience of the API server's, where the aggregator could then use the token.
tokenAudience: ""

# The CA of the aggregator's certificate, in place of the system's. Give at most one of the first three.
ca:
  pem: ""
  existingConfigMap: ""
  existingSecret: ""
  key: ca.crt

# A CONNECT proxy on the way to the aggregator. The API server is never reached through it.
proxy:
  # Such as http://proxy.example.com:3128. A URL with a password goes into a Secret instead.
  url: ""
  existingSecret: ""
  key: url
  noProxy: [.svc, .cluster.local]

# A Secret with a random key that is the same in all of your clusters, and is never given to the aggregator. With it,
# `adsum diff` can tell whether environment values differ between clusters.
comparisonKey:
  existingSecret: ""
  key: key

# Watch only these namespaces, with a Role in each and no right outside them. They must exist.
namespaces: []
# Let operators read pods' logs.
allowLogs: false
# Let operators run commands in pods and reach their ports, and so read whatever those pods can.
allowExec: false
# Grant the rights for those two only in these namespaces, and not in all that are watched.
sessionNamespaces: []
# Let this upgrade give more rights, by emptying `namespaces` or `sessionNamespaces` or turning `rbac.operators` back on.
widenAccess: false

# More custom resources to report as workloads. The collector may list and watch each.
kinds: []
#  - kind: Database.example.com
#    # The plural, as `kubectl api-resources` prints it.
#    resource: databases
#    # Optional: the rest of an entry of --kinds-file, with version, replicas, partLabels, runs or states.
#    rule: {version: spec.version}

rbac:
  # If false, bind roles of your own to the ServiceAccount, which has the Deployment's name.
  create: true
  # With `namespaces`, still grant the two optional rights outside them: to list nodes, for zones and dead nodes, and to
  # get the namespace kube-system, whose UID tells a rebuilt cluster from an emptied one.
  nodesAndIdentity: false
  # Grant list and watch on the kinds in this chart's operators.yaml, on the objects of Argo CD, Flux, KEDA and
  # cert-manager, and on routes other than Ingresses and HTTPRoutes. Turn it off if you do not hold those rights
  # yourself, or if such resources hold passwords or keys. `kinds` still grants those that it names.
  operators: true

clusterDomain: cluster.local
# Whether routes, host names and certificates count towards a workload's state. If not, no host is contacted.
endpointChecks: true
# Make the requests that workloads ask for with the annotation adsum/check.
allowChecks: false
# Private or loopback networks in which checks may connect to any host, such as [10.20.0.0/16].
checkNetworks: []
# Let termination messages and the output of exec probes leave the cluster. They may hold secrets.
programOutput: false
logLevel: info
logFormat: text
# Variables for any other flag of `adsum collector`, such as {name: ADSUM_DNS_SERVER, value: 10.0.0.2}.
extraEnv: []

# For the Prometheus Operator. The pod serves /metrics on port 7411 in any case.
monitoring:
  podMonitor: false
  # The text of deploy/prometheus/rules.yaml, as --set-file gives it. The collector's group becomes a PrometheusRule.
  rules: ""
  # The labels by which your Prometheus selects both.
  labels: {}

image:
  # A released chart names the published image here.
  repository: localhost/adsum
  # The chart's appVersion by default. It may end in @sha256:DIGEST.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The request is enough for 20,000 pods and 30 changes to them a second, and the limit for 150,000 pods.
resources:
  requests: {cpu: 20m, memory: 128Mi}
  limits: {memory: 512Mi}
# Set the three numbers to null where the cluster assigns them, as OpenShift does.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
