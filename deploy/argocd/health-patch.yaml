apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.capx.dev_ClusterRollout: |
    local status = obj.status or {}
    if status.state == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for capx to see this revision"}
    end
    local health = {
      Ready = "Healthy",
      -- A sync waits for Healthy or Degraded, so Suspended would hold up every later commit.
      Suspended = "Healthy",
      Paused = "Healthy",
      -- Each of these lasts until a person acts.
      Outdated = "Degraded",
      NeedsResume = "Degraded",
      Vanished = "Degraded",
      Refused = "Degraded",
      Stalled = "Degraded",
    }
    return {status = health[status.state] or "Progressing", message = status.message or status.state}
