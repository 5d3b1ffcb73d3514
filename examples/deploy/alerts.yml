groups:
  - name: graupel
    rules:
      - alert: GraupelAlarm
        expr: increase(graupel_events_total{level="alarm"}[10m]) > 0
        labels: { severity: page }
        annotations:
          { summary: "The store forgot, the clock stepped far back, or something is running out. Read the log." }
      - alert: GraupelCannotMint
        expr: graupel_ready == 0
        for: 1m
        labels: { severity: page }
        annotations: { summary: "This sidecar refuses calls. /readyz gives the code." }
      - alert: GraupelGrantRunningOut
        expr: graupel_grant_left_seconds < 180 and increase(graupel_renewal_failures_total[1m]) > 10
        labels: { severity: page }
        annotations: { summary: "The store is out of reach, and minting stops in {{ $value }} s unless it returns." }
      - alert: GraupelIdsLag
        expr: graupel_lag_seconds > 60
        labels: { severity: page }
        annotations: { summary: "The store is out of reach, and IDs lag the clock by {{ $value }} s." }
      - alert: GraupelOnShortGrants
        expr: graupel_on_short_grants == 1
        for: 15m
        labels: { severity: ticket }
        annotations: { summary: "This sidecar has found no node free, so it would not outlast an outage of the store." }
      - alert: GraupelNodesLow
        expr: graupel_pool_free_nodes / graupel_pool_nodes < 0.2
        for: 15m
        labels: { severity: ticket }
        annotations: { summary: "Few nodes are free. A deploy may have to wait for one." }
      - alert: GraupelAtCeiling
        expr: rate(graupel_stalls_total[5m]) > 100
        for: 15m
        labels: { severity: ticket }
        annotations: { summary: "Calls often wait for the next tick. Run more sidecars." }
      - alert: GraupelLayoutEnding
        expr: graupel_layout_end_timestamp_seconds - time() < 2 * 365 * 86400
        labels: { severity: ticket }
        annotations: { summary: "The layout ends within two years." }
