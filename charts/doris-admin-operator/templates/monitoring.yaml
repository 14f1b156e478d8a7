{{- $name := include "operator.name" . }}
{{- $labels := include "operator.labels" . | fromYaml }}
{{- with .Values.metrics.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ quote $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- merge dict .labels $labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "operator.selector" $ | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .interval }}
{{- end }}
{{- end }}

{{- with .Values.metrics.alerts }}
{{- if .enabled }}
{{- $selector := .selector | default (printf "job=\"%s-metrics\", namespace=\"%s\"" $name $.Release.Namespace) }}
{{- $file := $.Files.Get "files/alerts.yaml" | replace "${backupHours}" (toString .backupMaxAgeHours) | fromYaml }}
{{- $disabled := .disabled }}
{{- $unknown := .disabled }}
{{- $rules := list }}
{{- range $file.rules }}
{{- $unknown = without $unknown .alert }}
{{- if not (has .alert $disabled) }}
{{- $rules = append $rules (set . "expr" (replace "$selector" $selector .expr)) }}
{{- end }}
{{- end }}
{{- if $unknown }}
{{- fail (printf "metrics.alerts.disabled: there is no alert %s. The chart's files/alerts.yaml lists them." (first $unknown)) }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ quote $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- merge dict .labels $labels | toYaml | nindent 4 }}
spec:
  groups:
    - name: doris-admin-operator
      rules: {{- toYaml $rules | nindent 8 }}
{{- end }}
{{- end }}

{{- with .Values.metrics.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- merge dict .labels $labels | toYaml | nindent 4 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  doris-admin-operator.json: {{ $.Files.Get "files/dashboard.json" | quote }}
{{- end }}
{{- end }}
