apiVersion: apps/v1
kind: Deployment
metadata:
  name: reelguard-gpu-worker
spec:
  # Raise this once a bundle is active. NudeNet alone runs on the CPU.
  replicas: 0
  selector:
    matchLabels: { app: reelguard-gpu-worker }
  template:
    metadata:
      labels: { app: reelguard-gpu-worker }
    spec:
      # A worker finishes its jobs on SIGTERM.
      terminationGracePeriodSeconds: 1800
      tolerations: [{ key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }]
      # Gives the pod an init process, to reap the monitor that a replaced worker leaves.
      shareProcessNamespace: true
      automountServiceAccountToken: false
      # A service named reelguard would otherwise set REELGUARD_PORT to a URL.
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001 }
      volumes: [{ name: scratch, emptyDir: {} }]
      containers:
        - name: reelguard
          image: reelguard-cuda
          args: [worker, --device, cuda, --concurrency, "2"]
          envFrom: [{ secretRef: { name: reelguard } }]
          volumeMounts:
            - { name: scratch, mountPath: /tmp, subPath: tmp }
            - { name: scratch, mountPath: /data, subPath: data }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          resources:
            requests: { cpu: "8", memory: 8Gi, ephemeral-storage: 40Gi }
            limits: { nvidia.com/gpu: 1 }
