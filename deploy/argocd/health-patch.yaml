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
    -- A wait for a window, an approval or an earlier wave can last for days.
    local lasting = {Window = true, Freeze = true, Approval = true, Soak = true, Fleet = true}
    local steps = status.steps or {}
    for index = 1, #steps do
      if lasting[((steps[index].status or {}).wait or {})["for"] or ""] then
        health.Waiting = "Healthy"
      end
    end
    return {status = health[status.state] or "Progressing", message = status.message or status.state}
