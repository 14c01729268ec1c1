# What generated classes are made of.
variables:
  size:
    required: true
    schema: {type: string, enum: [small, medium, t3.large]}
    good: [small, medium, t3.large]
    bad: [huge, 3]
  count:
    schema: {type: integer, minimum: 1, maximum: 2000000, default: 2}
    good: [1, 3, 12, 1000000]
    bad: [0, "3", 1.5]
  spot:
    schema: {type: boolean, default: false}
    good: [true, false]
    bad: ["true"]
  zone:
    schema: {type: string, pattern: "^[a-z]+-[0-9]$"}
    good: [west-1, east-2]
    bad: [West]
  note:
    schema:
      type: string
      maxLength: 30
      default: ""
      x-kubernetes-validations: [{rule: "!self.startsWith('-')"}]
    good: ["", "0644", "yes", " Two Words ", "a<b&c", "1.10"]
    bad: ["-flag"]
  mirrors:
    schema: {type: array, items: {type: string}, maxItems: 3, default: []}
    good: [[], [a.example/], [b.example, a.example/]]
    bad: [[1], [a, b, c, d]]
  disk:
    schema:
      type: object
      properties:
        gb: {type: integer, default: 40}
        kind: {type: string, default: gp3}
        ratio: {type: number}
    good: [{}, {gb: 80}, {kind: io2, ratio: 0.5}, {gb: 40, kind: gp3}]
    bad: [{size: 80}, {gb: large}]
  labels:
    schema: {type: object, additionalProperties: {type: string}}
    good: [{}, {b: two, a: one}, {a: ""}]
    bad: [{a: 1}]

conditions:
- "{{ .spot }}"
- "{{ not .spot }}"
- "{{ if .zone }}true{{ end }}"
- '{{ ne .zone "" }}'
- '{{ eq .size "small" "medium" }}'
- '{{ and .spot (gt (len .mirrors) 0) }}'
- '{{ semverCompare ">=1.32.0" .builtin.cluster.topology.version }}'
- '{{ semverCompare "~1.30" .builtin.cluster.topology.version }}'
- '{{ ge (semver .builtin.cluster.topology.version).Minor 31 }}'
- "{{ .note }}"
- "{{ .spot | quote }}"
- "{{ if .builtin.controlPlane }}yes{{ end }}"
- "{{ .count }}"
- "{{ not (empty .labels) }}"

# Each gives one line.
texts:
  common:
  - "plain"
  - "{{ .size }}"
  - "{{ .count }}"
  - "{{ .zone }}"
  - "{{ .note | quote }}"
  - "{{ .spot }} {{ .mirrors }}"
  - "{{ .disk }} {{ .labels }}"
  - '{{ .zone | default "any" | upper }}'
  - '{{ .size | replace "." "-" | trimPrefix "t3" }}'
  - '{{ range $i, $m := .mirrors }}{{ if $i }},{{ end }}{{ $m | trimSuffix "/" }}{{ else }}none{{ end }}'
  - '{{ range $k, $v := .labels }}{{ $k }}={{ $v }};{{ end }}'
  - '{{ with .disk }}{{ .gb }}/{{ .kind }}/{{ .ratio }}/{{ $.size }}{{ end }}'
  - '{{ if .disk }}{{ .disk.gb | int | mul 1024 }}{{ else if .spot }}spot{{ else }}fixed{{ end }}'
  - '{{ join "," .mirrors }} {{ len .mirrors }} {{ first .mirrors }}'
  - '{{ .mirrors | sortAlpha | toJson }} {{ .labels | toJson }} {{ .note | toJson }}'
  - '{{ printf "%s-%v-%d" .size .spot (int .count) }}'
  - '{{ printf "%q %5.1f" .note .count }}'
  - '{{ .note | trim | lower | b64enc }} {{ .size | sha256sum | trunc 8 }}'
  - '{{ regexReplaceAll "([a-z]+)[0-9]?\\.(.*)" .size "${2}_$1" }}'
  - '{{ ternary "on" "off" .spot }} {{ coalesce .note .zone "-" }} {{ or .zone .size }}'
  - '{{ add .count 1 }} {{ div (int .count) 2 }} {{ max .count 5 }} {{ .count | toString | squote }}'
  - '{{ $v := semver .builtin.cluster.topology.version }}{{ $v.Major }}.{{ $v.Minor }}'
  - '{{ define "pair" }}<{{ . }}>{{ end }}{{ template "pair" .size }}'
  - '{{ .size -}}   -  {{- /* gone */ -}} {{ cat .size .count .zone }}'
  - '{{ has "b.example" .mirrors }} {{ contains "l" .size }} {{ (split "." .size)._0 }} {{ splitList "." .size | last }}'
  - '{{ gt .count 2.0 }} {{ lt (int .count) 3 }} {{ hasKey (dict "small" 1) .size }}'
  - '{{ .size | title }}'
  cluster:
  - "{{ .builtin.cluster.name }}.{{ .builtin.cluster.namespace }}"
  - "{{ .builtin.cluster.topology.version }}"
  - "{{ .builtin.cluster.topology.classRef.name }} {{ .builtin.cluster.topology.classNamespace }}"
  - '{{ index .builtin.cluster.metadata.labels "team" }}'
  - "{{ .builtin.cluster.metadata.labels }}"
  - "{{ index .builtin.cluster.network.pods 0 }} {{ .builtin.cluster.network.services }}"
  - "{{ if .builtin.machineDeployment }}{{ .builtin.machineDeployment.class }}{{ else }}other{{ end }}"
  controlPlane:
  - "{{ .builtin.controlPlane.version }}"
  - "{{ .builtin.controlPlane.replicas }}"
  - "{{ .builtin.controlPlane.metadata.labels }}"
  - '{{ .builtin.controlPlane.version | trimPrefix "v" | replace "." "-" }}'
  machineDeployment:
  - "{{ .builtin.machineDeployment.version }}"
  - "{{ .builtin.machineDeployment.replicas }}"
  - "{{ .builtin.machineDeployment.topologyName }} {{ .builtin.machineDeployment.class }}"
  - "{{ .builtin.machineDeployment.metadata }}"
  risky:
  - "{{ eq .count 3 }}"
  - "{{ .zone | upper }}"
  - "{{ .disk.gb }}"
  - "{{ .disk.gb.more }}"
  - "{{ index .mirrors 1 }}"
  - '{{ index .labels "a" }}'
  - "{{ len .zone }}"
  - "{{ .builtin.controlPlane.version }}"
  - '{{ if not .spot }}{{ fail "needs spot" }}{{ end }}'
  - "{{ .size | toYaml }}"
  - "{{ if .size }}"
  - "{{ .note | indent .count }}"
  - '{{ lt .size 3 }}'
  - '{{ eq .zone "west-1" }} {{ eq .spot true }}'

# Each is read as YAML.
documents:
- "{{ .note }}"
- "{{ .count }}"
- "{{ .spot }}"
- "{{ if .zone }}{{ .zone }}{{ end }}"
- "{{ .disk | toJson }}"
- "size: {{ .size }}\nmirrors:{{ range .mirrors }}\n- {{ . }}{{ end }}"
- "{{ range $k, $v := .labels }}\n{{ $k }}: {{ $v | quote }}{{ end }}"
- "mode: 0644\nnested:{{ printf \"count: %v\" .count | nindent 2 }}"
