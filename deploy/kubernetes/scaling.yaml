# Needs Prometheus to scrape the API's /metrics, and an adapter that serves the external metric
# reelguard_queue_depth as max by (priority), since every API pod reports the whole queue.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: reelguard-worker
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: reelguard-worker }
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric: { name: reelguard_queue_depth }
        target: { type: AverageValue, averageValue: "4" }
  behavior:
    scaleDown: { stabilizationWindowSeconds: 600 }
