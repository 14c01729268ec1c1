# Example alerts for the Prometheus Operator.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: capx
  namespace: capx-system
spec:
  groups:
  - name: capx
    rules:
    - alert: CapxHasNoLeader
      expr: absent(capx_leader == 1)
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: No replica of capx is working, so commits wait and bastion cycles do not finish.
    - alert: CapxSourceIsStale
      expr: capx_sync_age_seconds > 900 and capx_leader == 1
      labels: {severity: warning}
      annotations:
        summary: The source has been unreachable or broken for 15 minutes. The RolloutSource has the error.
    - alert: CapxSourceHasProblems
      expr: capx_sync_problems > 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: Some objects of the source are not delivered. The RolloutSource lists them.
    - alert: CapxRolloutNeedsAttention
      expr: capx_cluster_state{state=~"Stalled|Refused|NeedsResume|Vanished"} == 1
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: "Cluster {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} is {{ $labels.state }}, and goes on only when someone acts."
        description: "Run `kubectl capx status {{ $labels.cluster_name }} -n {{ $labels.cluster_namespace }}`."
    - alert: CapxClusterIsOrphaned
      expr: capx_cluster_orphaned == 1
      for: 1h
      labels: {severity: warning}
      annotations:
        summary: "Cluster {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} has left Git, and keeps running."
        description: "Run `kubectl capx status {{ $labels.cluster_name }} -n {{ $labels.cluster_namespace }}`."
    - alert: CapxRecreatesManyBastions
      expr: increase(capx_bastion_recreations_total[1h]) > 10
      labels: {severity: warning}
      annotations:
        summary: capx began more than 10 bastion recreations in an hour. Check that a commit asked for them.
