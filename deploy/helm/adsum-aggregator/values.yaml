# The first admin token, as `openssl rand -hex 32` makes one. Give it here, or name a Secret that holds it.
token: ""
existingSecret: ""
existingSecretKey: token

# Tokens must not cross a network in plain text, so set at least one of the next three.
tls:
  # A Secret with tls.crt and tls.key, for the aggregator to serve.
  existingSecret: ""
ingress:
  # Make an Ingress for this name. Its controller does the TLS, and must pass websockets.
  host: ""
  className: ""
  # Its certificate's Secret, unless the controller has one.
  tlsSecret: ""
  annotations:
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "3600"
# A proxy of your own does the TLS, and adds X-Forwarded-For.
behindTlsProxy: false

# The URL that people open, and that alerts link to. https:// and the Ingress's host by default.
publicUrl: ""
service:
  type: ClusterIP
  port: 7410
  annotations: {}
# Set this where a pod's first address is IPv6.
ipv6: false

# The volume for SQLite, unless there is a database. `helm uninstall` leaves it.
persistence:
  size: 10Gi
  # The cluster's default if empty. It must not be a network file system.
  storageClass: ""
  existingClaim: ""
# A Secret with a PostgreSQL URL, to keep the store there instead.
database:
  existingSecret: ""
  key: url
backup:
  # When to take one, as cron writes it, such as "17 3 * * *". It works on either store.
  schedule: ""
  # How many of the newest to keep.
  keep: 7
  # Their volume, which `helm uninstall` leaves.
  size: 10Gi
  storageClass: ""
  existingClaim: ""
  # Where to ask. By default that is the Service, or publicUrl if the aggregator does the TLS itself.
  endpoint: ""
  # The CA of that URL, unless it is a public one: /etc/adsum/ca.crt, or /etc/adsum/tls.crt if that is self-signed.
  caFile: ""
# Stop the aggregator, and run an idle pod in its place, in which to run `adsum restore`.
restoring: false
# Let this upgrade leave the database or the existingClaim for a volume of the chart's own. Nothing is moved there.
changeStore: false
# Let this upgrade take the last receiver of alerts away.
dropReceivers: false
# More than one needs a database.
replicas: 1
# /readyz also takes a pod out of the Service while it cannot write, which is all of them while the store is away.
readinessPath: /healthz

# A fleet file, as a map or as text; or else a ConfigMap that has the key fleet.yaml. Changes need no restart.
fleet: null
existingFleetConfigMap: ""
# The file for signing in with OIDC, as a map or as text: {issuers: [...]}. Changes need no restart.
oidc: null

alerts:
  # Each names a Secret whose key holds URLs, with spaces between them.
  webhook: {existingSecret: "", key: url}
  slack: {existingSecret: "", key: url}
  alertmanager: {existingSecret: "", key: url}
  # The key that signs webhooks. Without it, one is made in the store.
  signingKey: {existingSecret: "", key: key}
  # Any of failed, down, degraded, missing and certificate, which are off by default.
  alsoOn: []
  # Such as [10m, "off@env=dev"].
  delays: []

# A private CA, mounted at /etc/adsum/ca.crt. Alert receivers are checked against it beside the system's. For an issuer or
# the database, name that path as caFile or sslrootcert. Give at most one of the first three.
ca:
  pem: ""
  existingConfigMap: ""
  existingSecret: ""
  key: ca.crt

# A CONNECT proxy on the way to https:// receivers and issuers.
proxy:
  # Such as http://proxy.example.com:3128. A URL with a password goes into a Secret instead.
  url: ""
  existingSecret: ""
  key: url
  noProxy: [.svc, .cluster.local]

org: default
silentAfter: 60s
staleAfter: 45m
expireAfter: 24h
logLevel: info
logFormat: text
# Variables for any other flag of `adsum aggregator`, such as {name: ADSUM_HISTORY_AGE, value: 90d}.
extraEnv: []
# More sources for the projected volume at /etc/adsum, such as {secret: {name: database-client-certificate}}.
extraFiles: []

# For the Prometheus Operator.
monitoring:
  podMonitor: false
  # A Secret with a reader token that has no limits. The PodMonitor needs it.
  token: {existingSecret: "", key: token}
  # With tls.existingSecret, how Prometheus checks that certificate: serverName, and any ca.
  tlsConfig: {}
  # The text of deploy/prometheus/rules.yaml, as --set-file gives it. The aggregator's group becomes a PrometheusRule.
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

# Enough for 100,000 records and 500 updates a second. There is no limit, since one that a growing fleet reaches would
# end the service.
resources:
  requests: {cpu: 100m, memory: 1Gi}
# Set the three numbers to null where the cluster assigns them, as OpenShift does.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
