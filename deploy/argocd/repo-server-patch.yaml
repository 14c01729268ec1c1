apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      containers:
        - name: capx
          image: capx
          # Argo CD's init container puts this program on the var-files volume.
          command: [/var/run/argocd/argocd-cmp-server]
          env:
            # kustomize and helm keep their caches under it.
            - name: HOME
              value: /tmp
          securityContext:
            runAsNonRoot: true
            runAsUser: 999
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: var-files
              mountPath: /var/run/argocd
            - name: plugins
              mountPath: /home/argocd/cmp-server/plugins
            - name: capx-plugin
              mountPath: /home/argocd/cmp-server/config/plugin.yaml
              subPath: plugin.yaml
            - name: capx-tmp
              mountPath: /tmp
      volumes:
        - name: capx-plugin
          configMap:
            name: capx-plugin
        # Never the repo server's own /tmp, which holds every repository.
        - name: capx-tmp
          emptyDir: {}
