{{- define "collector.rules.workloads" }}
- {apiGroups: [""], resources: [pods, events, services], verbs: [list, watch]}
- {apiGroups: [apps], resources: [deployments, replicasets, statefulsets, daemonsets, controllerrevisions], verbs: [list, watch]}
- {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list, watch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
- {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list, watch]}
- {apiGroups: [gateway.networking.k8s.io], resources: [httproutes, gateways], verbs: [list, watch]}
- {apiGroups: [argoproj.io], resources: [rollouts], verbs: [list, watch]}
- {apiGroups: [serving.knative.dev], resources: [services, revisions], verbs: [list, watch]}
{{- /* With --reuse-values, the values of a release that predates this one lack it. */}}
{{- if dig "operators" true .Values.rbac }}
- {apiGroups: [argoproj.io], resources: [applications], verbs: [list, watch]}
- {apiGroups: [kustomize.toolkit.fluxcd.io], resources: [kustomizations], verbs: [list, watch]}
- {apiGroups: [helm.toolkit.fluxcd.io], resources: [helmreleases], verbs: [list, watch]}
- {apiGroups: [source.toolkit.fluxcd.io], resources: [gitrepositories, ocirepositories, buckets, helmrepositories, helmcharts], verbs: [list, watch]}
- {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [list, watch]}
- {apiGroups: [cert-manager.io], resources: [certificates, certificaterequests], verbs: [list, watch]}
- {apiGroups: [acme.cert-manager.io], resources: [orders, challenges], verbs: [list, watch]}
- {apiGroups: [gateway.networking.k8s.io], resources: [grpcroutes], verbs: [list, watch]}
- {apiGroups: [networking.istio.io], resources: [virtualservices, destinationrules, gateways], verbs: [list, watch]}
- {apiGroups: [traefik.io], resources: [ingressroutes], verbs: [list, watch]}
- {apiGroups: [route.openshift.io], resources: [routes], verbs: [list, watch]}
{{- range $kind, $resource := .Files.Get "operators.yaml" | fromYaml }}
{{ include "collector.rules.kind" (dict "kind" $kind "resource" $resource) }}
{{- end }}
{{- end }}
{{- range .Values.kinds }}
{{ include "collector.rules.kind" . }}
{{- end }}
{{- end }}

{{- define "collector.rules.kind" -}}
- {apiGroups: [{{ splitList "." .kind | rest | join "." | quote }}], resources: [{{ quote .resource }}], verbs: [list, watch]}
{{- end }}

{{- define "collector.rules.cluster" }}
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
- {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
{{- end }}

{{- /* A session reads its pod again before it connects. A websocket is a get, which newer clusters also count as a create. */}}
{{- define "collector.rules.sessions" }}
- {apiGroups: [""], resources: [pods], verbs: [get]}
{{- if .Values.allowLogs }}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
{{- end }}
{{- if .Values.allowExec }}
- {apiGroups: [""], resources: [pods/exec, pods/portforward], verbs: [get, create]}
{{- end }}
{{- end }}

{{- /* Binds one set of rules in each of `namespaces`, or with none, in the whole cluster. */}}
{{- define "collector.grant" }}
{{- $root := .root }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespaces) }}
{{- /* Releases in two namespaces may have one name. */}}
{{- $name := printf "%s:%s:%s" $root.Release.Namespace (include "collector.name" $root) .rules }}
{{- $rules := include (print "collector.rules." .rules) $root | trim }}
{{- range $namespace := .namespaces | default (list "") }}
{{- range $object := list $kind (print $kind "Binding") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $object }}
metadata:
  name: {{ quote $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "collector.labels" $root | nindent 4 }}
{{- if eq $object $kind }}
rules:
  {{- $rules | nindent 2 }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "collector.name" $root }}, namespace: {{ quote $root.Release.Namespace }}}
{{- end }}
{{- end }}
{{- end }}
{{- end -}}

apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "collector.metadata" . | nindent 2 }}
{{- if .Values.rbac.create }}
{{- include "collector.grant" (dict "root" . "rules" "workloads" "namespaces" .Values.namespaces) }}
{{- if or (not .Values.namespaces) .Values.rbac.nodesAndIdentity }}
{{- include "collector.grant" (dict "root" . "rules" "cluster") }}
{{- end }}
{{- if or .Values.allowLogs .Values.allowExec }}
{{- include "collector.grant" (dict "root" . "rules" "sessions" "namespaces" (.Values.sessionNamespaces | default .Values.namespaces)) }}
{{- end }}
{{- end }}
