{{/* Short enough that a Service's name still fits in 63 characters with its suffix. */}}
{{- define "operator.name" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- $name = .Values.fullnameOverride | default $name | replace "." "-" -}}
{{- if gt (len $name) 48 -}}
{{- $name = printf "%s-%s" (trunc 41 $name) (sha256sum $name | trunc 6) -}}
{{- end -}}
{{- if regexMatch "^[0-9]" $name -}}
{{- fail (printf "A Service cannot be named %q: start the release's name with a letter, or set fullnameOverride." $name) -}}
{{- end -}}
{{- $name -}}
{{- end -}}

{{/* For objects outside the release's namespace, where a release of the same name may have its own. */}}
{{- define "operator.globalName" -}}
{{ include "operator.name" . }}.{{ .Release.Namespace }}
{{- end -}}

{{- define "operator.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: operator
{{- end -}}

{{- define "operator.labels" -}}
{{ include "operator.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "operator.serviceAccount" -}}
{{- if and (not .Values.serviceAccount.create) (not .Values.serviceAccount.name) -}}
{{- fail "serviceAccount.create is false: set serviceAccount.name to the account that the operator should use." -}}
{{- end -}}
{{ .Values.serviceAccount.name | default (include "operator.name" .) }}
{{- end -}}

{{- define "operator.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end -}}

{{- define "operator.bindHost" -}}
{{ ternary (printf "[%s]" .Values.bindAddress) .Values.bindAddress (contains ":" .Values.bindAddress) }}
{{- end -}}

{{/* What the operator's pods and the CRD Job's have in common. */}}
{{- define "operator.placement" -}}
{{- $fields := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" -}}
{{- range $field, $value := set $fields "securityContext" .Values.podSecurityContext }}
{{- if $value }}
{{ dict $field $value | toYaml }}
{{- end }}
{{- end }}
automountServiceAccountToken: true
enableServiceLinks: false
{{- end -}}

{{- define "operator.container" -}}
image: {{ include "operator.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
resources: {{- toYaml .Values.resources | nindent 2 }}
{{- end -}}

{{- define "operator.webhookSecret" -}}
{{- if eq .Values.webhook.certificate "secret" -}}
{{ required "webhook.certificate is secret: set webhook.secretName." .Values.webhook.secretName }}
{{- else -}}
{{ include "operator.name" . }}-{{ ternary "webhook" "webhook-tls" (eq .Values.webhook.certificate "operator") }}
{{- end -}}
{{- end -}}

{{/* The host that the API server dials, which the certificate has to name. */}}
{{- define "operator.webhookHost" -}}
{{- if .Values.webhook.url -}}
{{ (urlParse .Values.webhook.url).hostname }}
{{- else -}}
{{ include "operator.name" . }}-webhook.{{ .Release.Namespace }}.svc
{{- end -}}
{{- end -}}
