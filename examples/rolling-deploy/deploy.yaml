# yaml-language-server: $schema=../../schemas/plan.schema.json
goal: Deploy a version, one service at a time
params:
  version: { type: string }
  services: { type: array, items: { type: string }, maxItems: 3, default: [web-1, web-2, web-3] }
steps:
  - id: roll
    forEach: params.services
    steps:
      - id: drain
        tool: service_drain
        envelope: &each { service: { from: item } }
        limits: { calls: 3 }
      - id: deploy
        tool: service_deploy
        envelope: { service: { from: item }, version: { from: params.version } }
        limits: { calls: 3 }
      - id: healthy
        tool: service_health
        envelope: *each
        expect: result.ok
        wait: { every: 200ms, timeout: 3s }
        limits: { calls: 3 }
    onFailure:
      - id: revert
        tool: service_rollback
        when: steps.deploy != null
        envelope: *each
        limits: { calls: 1 }
    finally:
      - id: undrain
        tool: service_undrain
        envelope: *each
        limits: { calls: 3 }
onFailure:
  - id: revert_earlier
    why: All services stay on one version
    tool: service_rollback
    forEach: steps.healthy.filter(health, health.ok)
    envelope: { service: { from: item.service, in: params.services } }
    limits: { calls: 2 }
