{{- $name := include "collector.name" . }}
{{- $kindsFile := include "collector.kindsFile" . }}
{{- $withoutOperators := and .Values.rbac.create (not (dig "operators" true .Values.rbac)) }}
{{- with .Values -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "collector.metadata" $ | nindent 2 }}
  {{- if or .sessionNamespaces $withoutOperators }}
  # For the next upgrade to check.
  annotations:
    {{- with .sessionNamespaces }}
    adsum/session-namespaces: {{ join "," . | quote }}
    {{- end }}
    {{- if $withoutOperators }}
    adsum/operators: "false"
    {{- end }}
  {{- end }}
spec:
  replicas: 1
  # The new collector waits for the old one's link, so the location is not silent while an image is pulled.
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector:
    matchLabels:
      {{- include "collector.selector" $ | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "collector.labels" $ | fromYaml) .podLabels | toYaml | nindent 8 }}
      annotations:
        # A changed file takes a minute or so to reach a running pod. Whoever mends one expects it to count at once.
        # The kinds file is read only at the start.
        checksum/files: {{ list .token .ca.pem $kindsFile | toJson | sha256sum | quote }}
        {{- with .podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      # A Service named adsum-something would set ADSUM_ variables.
      enableServiceLinks: false
      securityContext:
        {{- toYaml .podSecurityContext | nindent 8 }}
      {{- range $field, $value := pick . "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      {{- with .image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: collector
          image: {{ printf "%s:%s" .image.repository (.image.tag | default $.Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .image.pullPolicy }}
          # Variables and not arguments, so that `adsum doctor` in this container has the same settings.
          command: [adsum, collector]
          env:
            - {name: ADSUM_LOCATION, value: {{ quote .location }}}
            - {name: ADSUM_ENDPOINT, value: {{ quote .endpoint }}}
            - {name: ADSUM_TOKEN_FILE, value: /etc/adsum/token}
            {{- if or .ca.pem .ca.existingConfigMap .ca.existingSecret }}
            - {name: ADSUM_CA_FILE, value: /etc/adsum/ca.crt}
            {{- end }}
            {{- if (.comparisonKey).existingSecret }}
            - {name: ADSUM_COMPARISON_KEY_FILE, value: /etc/adsum/comparison.key}
            {{- end }}
            {{- with .namespaces }}
            - {name: ADSUM_NAMESPACE, value: {{ join "," . | quote }}}
            {{- end }}
            {{- with .kinds }}
            {{- $kinds := list }}
            {{- range . }}{{ $kinds = append $kinds .kind }}{{ end }}
            - {name: ADSUM_KIND, value: {{ join "," $kinds | quote }}}
            {{- end }}
            {{- if $kindsFile }}
            - {name: ADSUM_KINDS_FILE, value: /etc/adsum/kinds.yaml}
            {{- end }}
            - {name: ADSUM_ALLOW_PLAINTEXT, value: {{ quote .allowPlaintext }}}
            - {name: ADSUM_ALLOW_LOGS, value: {{ quote .allowLogs }}}
            - {name: ADSUM_ALLOW_EXEC, value: {{ quote .allowExec }}}
            - {name: ADSUM_PROGRAM_OUTPUT, value: {{ quote .programOutput }}}
            - {name: ADSUM_NO_ENDPOINT_CHECKS, value: {{ not .endpointChecks | quote }}}
            {{- if .allowChecks }}
            - {name: ADSUM_ALLOW_CHECKS, value: "true"}
            {{- end }}
            {{- with .checkNetworks }}
            - {name: ADSUM_CHECK_NETWORK, value: {{ join "," . | quote }}}
            {{- end }}
            - {name: ADSUM_CLUSTER_DOMAIN, value: {{ quote .clusterDomain }}}
            - {name: ADSUM_LOG_LEVEL, value: {{ .logLevel }}}
            - {name: ADSUM_LOG_FORMAT, value: {{ .logFormat }}}
            # The pod's own address serves for IPv4 and IPv6 alike, as no wildcard does.
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: ADSUM_METRICS_LISTEN, value: "$(POD_IP):7411"}
            {{- with .proxy }}
            {{- if .url }}
            - {name: HTTPS_PROXY, value: {{ quote .url }}}
            {{- else if .existingSecret }}
            - {name: HTTPS_PROXY, valueFrom: {secretKeyRef: {name: {{ quote .existingSecret }}, key: {{ quote .key }}}}}
            {{- end }}
            {{- if and .noProxy (or .url .existingSecret) }}
            - {name: NO_PROXY, value: {{ join "," .noProxy | quote }}}
            {{- end }}
            {{- end }}
            {{- range .extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 7411}
          # /healthz answers whether or not the aggregator or the API server does. A restart would mend neither.
          startupProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 60}
          readinessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 10, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            {{- toYaml .resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # No subPath, which would keep changes from arriving.
          volumeMounts:
            - {name: files, mountPath: /etc/adsum, readOnly: true}
      volumes:
        - name: files
          projected:
            # 0440
            defaultMode: 288
            sources:
              {{- if .tokenAudience }}
              - serviceAccountToken: {audience: {{ quote .tokenAudience }}, expirationSeconds: 3600, path: token}
              {{- else if .existingSecret }}
              - secret: {name: {{ quote .existingSecret }}, items: [{key: {{ quote .existingSecretKey }}, path: token}]}
              {{- else }}
              - secret: {name: {{ $name }}}
              {{- end }}
              {{- if (.comparisonKey).existingSecret }}
              {{- with .comparisonKey }}
              - secret: {name: {{ quote .existingSecret }}, items: [{key: {{ quote .key }}, path: comparison.key}]}
              {{- end }}
              {{- end }}
              {{- if or .ca.pem $kindsFile }}
              - configMap: {name: {{ $name }}}
              {{- end }}
              {{- with .ca }}
              {{- if .existingConfigMap }}
              - configMap: {name: {{ quote .existingConfigMap }}, items: [{key: {{ quote .key }}, path: ca.crt}]}
              {{- else if .existingSecret }}
              - secret: {name: {{ quote .existingSecret }}, items: [{key: {{ quote .key }}, path: ca.crt}]}
              {{- end }}
              {{- end }}
{{- end }}
