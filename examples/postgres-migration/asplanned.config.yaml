# yaml-language-server: $schema=../../schemas/config.schema.json
tools:
  - name: git_head
    description: The commit that is checked out
    reversibility: reversible
    input: { type: object, properties: {} }
    command: [git, rev-parse, HEAD]
    output: text
  - name: db_migrate
    description: Apply a migration and record it, in one transaction
    reversibility: irreversible
    once: [file]
    pinContent: [file]
    input:
      type: object
      properties:
        file: { type: string, pattern: "^migrations/[0-9a-z_]+\\.sql$" }
        commit: { type: string, pattern: "^[0-9a-f]{40}$" }
      required: [file, commit]
    env: &database { PGSERVICEFILE: pg_service.conf, PGSERVICE: app }
    command:
      - psql
      - --no-psqlrc
      - --single-transaction
      - --set=ON_ERROR_STOP=1
      - --set=file={file}
      - --set=commit={commit}
      - --file={file}
      - --file=record.sql
  - name: db_applied
    description: The migrations that the database has
    reversibility: reversible
    input: { type: object, properties: {} }
    env: *database
    command: [psql, --no-psqlrc, --no-align, --tuples-only, --command=SELECT file FROM migrations]
    output: lines
