# yaml-language-server: $schema=../../schemas/config.schema.json
capabilities: [services.read, services.deploy]
tools:
  - name: service_health
    description: A service's health and version
    reversibility: reversible
    capability: services.read
    input: &service
      type: object
      properties:
        service: &name { type: string, pattern: "^[a-z]+-[0-9]+$" }
      required: [service]
    command: [node, ctl.mjs, health, "{service}"]
  - name: service_drain
    description: Stop sending traffic to a service
    reversibility: undoable
    capability: services.deploy
    idempotent: true
    input: *service
    command: [node, ctl.mjs, drain, "{service}"]
    undo: [node, ctl.mjs, undrain, "{service}"]
  - name: service_undrain
    description: Send traffic to a service again
    reversibility: undoable
    capability: services.deploy
    idempotent: true
    input: *service
    command: [node, ctl.mjs, undrain, "{service}"]
    undo: [node, ctl.mjs, drain, "{service}"]
  - name: service_deploy
    description: Replace a service with another version
    reversibility: irreversible
    capability: services.deploy
    input:
      type: object
      properties:
        service: *name
        version: { type: string }
      required: [service, version]
    command: [node, ctl.mjs, deploy, "{service}", "{version}"]
  - name: service_rollback
    description: Go back to a service's previous version
    reversibility: irreversible
    capability: services.deploy
    input: *service
    command: [node, ctl.mjs, rollback, "{service}"]
