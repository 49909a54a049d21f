# yaml-language-server: $schema=../../schemas/plan.schema.json
goal: Apply one migration
params:
  file: { type: string }
lock: "'schema'"
steps:
  - id: head
    tool: git_head
  - id: migrate
    tool: db_migrate
    envelope: { file: params.file, commit: steps.head }
  - id: applied
    tool: db_applied
    expect: params.file in result
