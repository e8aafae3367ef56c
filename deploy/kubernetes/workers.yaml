apiVersion: apps/v1
kind: Deployment
metadata:
  name: reelguard-worker
spec:
  selector:
    matchLabels: { app: reelguard-worker }
  template:
    metadata:
      labels: { app: reelguard-worker }
    spec:
      # A worker finishes its jobs on SIGTERM.
      terminationGracePeriodSeconds: 1800
      # Gives the pod an init process, to reap the monitor that a replaced worker leaves.
      shareProcessNamespace: true
      automountServiceAccountToken: false
      # A service named reelguard would otherwise set REELGUARD_PORT to a URL.
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001 }
      volumes: [{ name: scratch, emptyDir: {} }]
      containers:
        - name: reelguard
          image: reelguard-cpu
          args: [worker, --device, cpu, --concurrency, "2"]
          envFrom: [{ secretRef: { name: reelguard } }]
          volumeMounts:
            - { name: scratch, mountPath: /tmp, subPath: tmp }
            - { name: scratch, mountPath: /data, subPath: data }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          env: [{ name: REELGUARD_THREADS, value: "4" }]
          resources:
            requests: { cpu: "4", memory: 2Gi, ephemeral-storage: 40Gi }
