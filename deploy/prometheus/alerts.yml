# Example alerts. The thresholds are starting points: set them by your own traffic.
groups:
  - name: thymus
    rules:
      - alert: ThymusDown
        expr: up{job="thymus"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      - alert: ThymusDatabaseUnreachable
        expr: min by (instance) (thymus_database_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} enforces its last policy, but cannot learn or store decisions."

      - alert: ThymusBreach
        expr: max by (app) (increase(thymus_breaches_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "An attack got through to {{ $labels.app }}. `thymus rules log` shows what was learned."

      - alert: ThymusRefusingMuch
        expr: |
          sum by (app) (rate(thymus_requests_total{action="refuse",mode="enforce"}[10m]))
            / sum by (app) (rate(thymus_requests_total[10m])) > 0.05
          and sum by (app) (increase(thymus_requests_total[10m])) > 100
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.app }}'s requests are refused. `thymus report` names the rules."

      - alert: ThymusSlowChecks
        expr: histogram_quantile(0.99, sum by (app, le) (rate(thymus_check_duration_seconds_bucket[10m]))) > 0.025
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One check in a hundred for {{ $labels.app }} takes over {{ $value | humanizeDuration }}."

      - alert: ThymusAgentDown
        expr: min by (app, role) (thymus_agent_up) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.role }} of {{ $labels.app }} is unreachable, untried or unfit. Run `thymus doctor`."

      - alert: ThymusAgentsFailing
        expr: |
          sum by (app) (rate(thymus_agent_failures_total[10m]))
            / sum by (app) (rate(thymus_agent_duration_seconds_count[10m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Escalations of {{ $labels.app }} are constrained unheard: the agents are late, or out of budget."

      - alert: ThymusServersDisagree
        expr: max by (app) (thymus_revision) > min by (app) (thymus_revision)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A server of {{ $labels.app }} enforces an old policy."

      - alert: ThymusDecisionsDropped
        expr: increase(thymus_decisions_dropped_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} enforced decisions that it could not store, so they cannot be explained."

      - alert: ThymusWebhookFailing
        expr: sum(increase(thymus_webhook_failures_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The webhook's receiver takes no events. The server's log says why."

      - alert: ThymusReviewsWaiting
        expr: max by (app) (thymus_reviews_waiting) > 0
        for: 1d
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} reviews of {{ $labels.app }} wait. See `thymus review`."
