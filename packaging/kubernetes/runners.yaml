# Runners for one repository. Change the image, the two URLs and the git identity, and make the
# Secrets `relay-runner` and `relay-runner-ssh` as docs/packaging.md shows.
apiVersion: v1
kind: ConfigMap
metadata:
  name: relay-runner
data:
  gitconfig: |
    [user]
      name = Relay
      email = relay@example.com
    [core]
      sshCommand = ssh -i /etc/relay-ssh/key -o UserKnownHostsFile=/etc/relay-ssh/known_hosts -o BatchMode=yes
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: relay-runner
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: relay-runner
  template:
    metadata:
      labels:
        app.kubernetes.io/name: relay-runner
    spec:
      # On SIGTERM a runner lets its jobs finish. A node may take two hours by default.
      terminationGracePeriodSeconds: 7800
      automountServiceAccountToken: false
      # A Service named `relay` would otherwise set RELAY_PORT, which is a variable of jobs.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: runner
          image: registry.example.com/relay-runner:0.2.0
          args: ["--name", "$(POD_NAME)"]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: RELAY_URL
              value: https://relay.example.com
            - name: RELAY_REPOSITORY
              value: git@git.example.com:team/project.git
          # RELAY_API_KEY, and the agent CLI's own key.
          envFrom:
            - secretRef:
                name: relay-runner
          resources:
            requests:
              cpu: "1"
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: home
              mountPath: /home/relay-runner
            - name: tmp
              mountPath: /tmp
            - name: config
              mountPath: /etc/gitconfig
              subPath: gitconfig
            - name: ssh
              mountPath: /etc/relay-ssh
      volumes:
        # The pod's own clone, worktrees and undelivered results.
        - name: home
          emptyDir: {}
        - name: tmp
          emptyDir: {}
        - name: config
          configMap:
            name: relay-runner
        - name: ssh
          secret:
            secretName: relay-runner-ssh
            defaultMode: 288 # 0440
