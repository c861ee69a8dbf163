{{- /* What the schema cannot say, or would say by quoting a secret. This file renders nothing. */}}
{{- with .Values }}
{{- /* Left to itself, the aggregator would make one and write it to the pod's log. */}}
{{- if eq (empty .token) (empty .existingSecret) }}
  {{- fail "set either token or existingSecret, for the first admin token; `openssl rand -hex 32` makes one" }}
{{- end }}
{{- if and .token (lt (len (trim .token)) 32) }}
  {{- fail "token needs 32 characters or more; `openssl rand -hex 32` makes one" }}
{{- end }}
{{- if not (or .tls.existingSecret .ingress.host .behindTlsProxy) }}
  {{- fail "tokens would travel in plain text; set tls.existingSecret, ingress.host or behindTlsProxy=true" }}
{{- end }}
{{- if and (ne .service.type "ClusterIP") (not (or .tls.existingSecret .behindTlsProxy)) }}
  {{- fail "this service.type offers plain HTTP past the Ingress; set tls.existingSecret, or behindTlsProxy=true if the load balancer does TLS" }}
{{- end }}
{{- if and (or .ingress.className .ingress.tlsSecret) (not .ingress.host) }}
  {{- fail "an Ingress needs ingress.host" }}
{{- end }}
{{- if and (gt (int .replicas) 1) (not .database.existingSecret) }}
  {{- fail "SQLite has one writer; for more replicas, set database.existingSecret" }}
{{- end }}
{{- if and .database.existingSecret .persistence.existingClaim }}
  {{- fail "set only one of database.existingSecret and persistence.existingClaim; to move a store from one to the other, restore a backup of it" }}
{{- end }}
{{- if and .fleet .existingFleetConfigMap }}
  {{- fail "set only one of fleet and existingFleetConfigMap" }}
{{- end }}
{{- range $name, $file := pick . "fleet" "oidc" }}
  {{- if and $file (kindIs "string" $file) (not (contains ":" $file)) }}
    {{- fail (printf "%s takes a file's text, and not its name; pass --set-file %s=FILE" $name $name) }}
  {{- end }}
{{- end }}
{{- if and .monitoring.podMonitor (not .monitoring.token.existingSecret) }}
  {{- fail "/metrics needs a reader token; set monitoring.token.existingSecret" }}
{{- end }}
{{- if and .monitoring.podMonitor .tls.existingSecret (not .monitoring.tlsConfig) }}
  {{- fail "Prometheus scrapes each pod by its address; set monitoring.tlsConfig.serverName to a name in the certificate" }}
{{- end }}
{{- if gt (len (compact (list .ca.pem .ca.existingConfigMap .ca.existingSecret))) 1 }}
  {{- fail "set only one of ca.pem, ca.existingConfigMap and ca.existingSecret" }}
{{- end }}
{{- if and .ca.pem (or (contains "PRIVATE KEY" .ca.pem) (not (contains "BEGIN CERTIFICATE" .ca.pem))) }}
  {{- fail "ca.pem must hold PEM certificates and no key; pass it as --set-file ca.pem=FILE" }}
{{- end }}
{{- if and .proxy.url .proxy.existingSecret }}
  {{- fail "set only one of proxy.url and proxy.existingSecret" }}
{{- end }}
{{- if and .proxy.url (contains "@" .proxy.url) }}
  {{- fail "whoever lists pods could read the password in proxy.url; put the URL into a Secret, and set proxy.existingSecret" }}
{{- end }}
{{- if and .proxy.url (not (regexMatch "^https?://\\S+$" .proxy.url)) }}
  {{- fail "write proxy.url as http://HOST:PORT" }}
{{- end }}
{{- end }}
