# yaml-language-server: $schema=../../schemas/scope.schema.json
scope: deploy-web
purpose: On-call may deploy the web tier five times a day
expires: 30d
runbook: deploy.yaml
allow:
  - tool: service_deploy
    envelope:
      service: &web { in: [web-1, web-2, web-3] }
      version: { pattern: '[0-9]+\.[0-9]+(-[a-z0-9-]+)?' }
    limits: { calls: 15, per: 1d }
  - tool: service_rollback
    envelope: { service: *web }
    limits: { calls: 15, per: 1d }
  - tool: service_drain
    envelope: { service: *web }
    limits: { calls: 30, per: 1d }
  - tool: service_undrain
    envelope: { service: *web }
    limits: { calls: 30, per: 1d }
