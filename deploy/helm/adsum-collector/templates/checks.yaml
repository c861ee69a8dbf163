{{- /* What the schema cannot say, or would say by quoting a secret. This file renders nothing. */}}
{{- with .Values }}
{{- if not .location }}
  {{- fail "set location to this cluster's name; `adsum location add NAME` prints the whole command" }}
{{- end }}
{{- if not (regexMatch "^https?://[^/@\\s]+(/\\S*)?$" (.endpoint | default "")) }}
  {{- fail "set endpoint to the aggregator's URL, as https://HOST[:PORT]" }}
{{- end }}
{{- if and (hasPrefix "http://" .endpoint) (not .allowPlaintext) }}
  {{- fail "an http:// endpoint would carry the token in plain text; use https, or set allowPlaintext=true" }}
{{- end }}
{{- if ne (len (compact (list (trim (.token | default "")) .existingSecret .tokenAudience))) 1 }}
  {{- fail "set either token or existingSecret, or else tokenAudience; in an upgrade, --reset-then-reuse-values keeps the token" }}
{{- end }}
{{- if regexMatch "^((https://)?kubernetes(\\.|$)|https://(container\\.googleapis\\.com/|oidc\\.eks\\.)|(api|k3s|rke2)$)" (.tokenAudience | default "") }}
  {{- fail "an API server takes tokens of this tokenAudience, so the aggregator could use the collector's rights; set one of its own, such as adsum" }}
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
{{- if and .sessionNamespaces (not (and .rbac.create (or .allowLogs .allowExec))) }}
  {{- fail "sessionNamespaces has no effect without rbac.create, and allowLogs or allowExec" }}
{{- end }}
{{- $kinds := list }}
{{- range .kinds }}
  {{- if has .kind $kinds }}
    {{- fail (printf "kinds has %s twice" .kind) }}
  {{- end }}
  {{- $kinds = append $kinds .kind }}
{{- end }}
{{- range .sessionNamespaces }}
  {{- if and $.Values.namespaces (not (has . $.Values.namespaces)) }}
    {{- fail (printf "sessionNamespaces has %s, which is not in namespaces" .) }}
  {{- end }}
{{- end }}
{{- end }}
