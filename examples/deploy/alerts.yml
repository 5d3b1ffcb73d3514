# These hold for any scrape interval up to Prometheus's default of one minute. A range needs two samples, so none here
# is shorter than three minutes.
groups:
  - name: graupel
    rules:
      - alert: GraupelAlarm
        # The second half is for an alarm that came before the first scrape, and so shows no increase.
        expr: >
          increase(graupel_events_total{level="alarm"}[10m]) > 0
          or graupel_events_total{level="alarm"} > 0 unless graupel_events_total offset 10m
        labels: { severity: page }
        annotations:
          { summary: "The store forgot, the clock stepped far back, or something is running out. Read the log." }
      - alert: GraupelCannotMint
        expr: graupel_ready == 0
        for: 1m
        labels: { severity: page }
        annotations: { summary: "This sidecar refuses calls. /readyz gives the code." }
      - alert: GraupelSequenceHalted
        # A halt raises its alarm once, and only when a call meets it, but lasts until a person ends it.
        expr: graupel_sequence_halted == 1
        labels: { severity: page }
        annotations:
          { summary: "Sequence {{ $labels.sequence }} gives no values. Run graupel doctor, which names the remedy." }
      - alert: GraupelGrantRunningOut
        # A grant is renewed when a tenth of it has gone, whatever its length. A store that hangs gives few failures.
        expr: >
          graupel_grant_left_seconds < 0.7 * max_over_time(graupel_grant_left_seconds[10m])
          and ignoring (code) increase(graupel_renewal_failures_total[3m]) > 0
        labels: { severity: page }
        annotations: { summary: "The store is out of reach, and minting stops in {{ $value | humanizeDuration }}." }
      - alert: GraupelIdsLag
        expr: graupel_lag_seconds > 60
        labels: { severity: page }
        annotations: { summary: "The store is out of reach, and IDs lag the clock by {{ $value | humanizeDuration }}." }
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
        # The share of ticks that were used up.
        expr: rate(graupel_stalls_total[5m]) * graupel_layout_tick_seconds > 0.1
        for: 15m
        labels: { severity: ticket }
        annotations: { summary: "Calls often wait for the next tick. Run more workers or sidecars." }
      - alert: GraupelWorkersDying
        expr: increase(graupel_worker_restarts_total[15m]) > 2
        labels: { severity: ticket }
        annotations: { summary: "Workers keep ending. The log's worker-exited events say how." }
      - alert: GraupelWorkerDown
        expr: graupel_workers_up < graupel_workers
        for: 5m
        labels: { severity: ticket }
        annotations: { summary: "A worker is stuck, or its replacement cannot start." }
      - alert: GraupelLayoutEnding
        expr: graupel_layout_end_timestamp_seconds - time() < 2 * 365 * 86400
        labels: { severity: ticket }
        annotations: { summary: "The layout ends within two years." }
