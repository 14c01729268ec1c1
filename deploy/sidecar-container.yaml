# Adds capx to a Deployment of yours: kubectl patch deployment NAME --patch-file sidecar-container.yaml
# Bind the roles of rbac.yaml to its service account. There is no readiness probe, so that capx never takes
# the other containers out of service.
spec:
  template:
    spec:
      containers:
      - name: capx
        image: capx:v0.1.0
        command: [capx-sidecar]
        args:
        - --listen=0.0.0.0:8081
        - --state-dir=/var/lib/capx
        - --log-format=json
        - --leader-elect
        ports:
        - {name: capx, containerPort: 8081}
        livenessProbe:
          httpGet: {path: /healthz, port: capx}
          timeoutSeconds: 5
        resources:
          requests: {cpu: 50m, memory: 128Mi}
          limits: {memory: 1Gi}
        securityContext:
          runAsNonRoot: true
          runAsUser: 65532
          runAsGroup: 65532
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
          seccompProfile: {type: RuntimeDefault}
        volumeMounts:
        - {name: capx-state, mountPath: /var/lib/capx}
        - {name: capx-tmp, mountPath: /tmp}
        - {name: capx-git, mountPath: /etc/capx, readOnly: true}
      volumes:
      - {name: capx-state, emptyDir: {}}
      - {name: capx-tmp, emptyDir: {}}
      - {name: capx-git, secret: {secretName: capx-git, optional: true}}
