{{- if .Values.rbac.create }}
{{- $name := include "operator.globalName" . }}
{{- range .Values.watchNamespaces | default (list "") }}
{{- include "operator.grant" (dict "root" $ "name" $name "namespace" . "rules" "operator.rules") }}
{{- end }}
{{- if .Values.watchNamespaces }}
{{- range .Values.foundationdbNamespaces }}
{{- include "operator.grant" (dict "root" $ "name" (print $name "-foundationdb") "namespace" . "rules" "operator.foundationdbRules") }}
{{- end }}
{{- if .Values.readNodes }}
{{- include "operator.grant" (dict "root" . "name" (print $name "-nodes") "rules" "operator.nodeRules") }}
{{- end }}
{{- end }}
{{- include "operator.grant" (dict "root" . "name" (print (include "operator.name" .) "-self") "namespace" .Release.Namespace "rules" "operator.ownRules") }}
{{- if and .Values.webhook.enabled (eq .Values.webhook.certificate "operator") }}
{{- include "operator.grant" (dict "root" . "name" (print $name "-ca-bundle") "rules" "operator.caBundleRules") }}
{{- end }}
{{- end }}
