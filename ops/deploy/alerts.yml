# Prometheus alert rules. They expect the arbiter's /metrics to be scraped by a job named `arbiter`.
groups:
  - name: commons-arbiter
    rules:
      - alert: ArbiterRulingLate
        expr: arbiter_oldest_due_ruling_age_seconds >= 600
        labels: { severity: page }
        annotations:
          summary: A ruling has been due for 10 minutes, and the fallback arbiter steps in after an hour.
          description: /api/v1/disputes?status=disputed says what each ruling waits for.

      - alert: ArbiterDown
        expr: up{job="arbiter"} == 0 or absent(up{job="arbiter"})
        for: 2m
        labels: { severity: page }
        annotations:
          summary: The API or its database does not answer, so no other alert can fire.

      # Without these parts a dispute never becomes due, so ArbiterRulingLate would stay quiet.
      - alert: ArbiterPartMissing
        expr: arbiter_role_running == 0 or arbiter_workers == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: 'No {{ or $labels.role "worker" }} is running.'

      - alert: ArbiterTooFewRelays
        expr: avg without (relay) (arbiter_relay_up) < 0.5
        for: 5m
        labels: { severity: page }
        annotations:
          summary: Under half of the relays can be read, so no ruling can go out.

      - alert: ArbiterRelayBehind
        expr: arbiter_relay_left_out == 1 or arbiter_relay_coverage_age_seconds > 900
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.relay }} is not being read. /status gives its last error."

      - alert: ArbiterRelayRefusing
        expr: arbiter_relay_refusing == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.relay }} is not taking our rulings. /status gives its answer."

      - alert: ArbiterDatabaseRefusesWrites
        expr: arbiter_store_refuses_writes == 1
        labels: { severity: page }
        annotations:
          summary: The database takes no writes, so no ruling can go out. /status says why.

      - alert: ArbiterDetectorsDiffer
        expr: arbiter_detectors_differ > 0
        labels: { severity: page }
        annotations:
          summary: The two five-in-a-row detectors differ on a match, so it gets no ruling. /status names it.

      - alert: ArbiterQueueStuck
        expr: arbiter_games_waiting > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Games have been waiting for a worker for 15 minutes. Add workers.

      - alert: ArbiterGameSetAside
        expr: arbiter_games_set_aside > 0
        labels: { severity: warning }
        annotations:
          summary: Judging a game keeps failing. /status names it, and the workers' log has the traceback.

      - alert: ArbiterStoreFillingUp
        expr: arbiter_store_filling_up == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The store is nearly full. Free some disk, raise --max-store, or run `arbiter prune`.

      - alert: ArbiterStoreFull
        expr: arbiter_store_full == 1
        for: 2m
        labels: { severity: page }
        annotations:
          summary: The store is full, so the relays are not read and no ruling goes out.
