# Without a source among its arguments, this is the controller alone.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: capx
  namespace: capx-system
  labels:
    app.kubernetes.io/name: capx
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: capx
  template:
    metadata:
      labels:
        app.kubernetes.io/name: capx
    spec:
      serviceAccountName: capx
      enableServiceLinks: false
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
        readinessProbe:
          httpGet: {path: /readyz, port: capx}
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
---
apiVersion: v1
kind: Service
metadata:
  name: capx
  namespace: capx-system
  labels:
    app.kubernetes.io/name: capx
spec:
  selector:
    app.kubernetes.io/name: capx
  ports:
  - {name: http, port: 8081, targetPort: capx}
