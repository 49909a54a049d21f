# Three operations, in the shape that GitHub's document gives them.
openapi: 3.0.3
info: { title: Issues, version: "1" }
paths:
  /repos/{owner}/{repo}/issues:
    get:
      operationId: issues/list-for-repo
      parameters:
        - $ref: "#/components/parameters/owner"
        - $ref: "#/components/parameters/repo"
        - { name: state, in: query, schema: { type: string, enum: [open, closed, all], default: open } }
        - { name: labels, in: query, schema: { type: string } }
        - { name: per_page, in: query, schema: { type: integer, default: 30 } }
        - { name: page, in: query, schema: { type: integer, default: 1 } }
      responses: { "200": { description: A page of issues } }
  /repos/{owner}/{repo}/issues/{issue_number}:
    patch:
      operationId: issues/update
      parameters: &issue
        - $ref: "#/components/parameters/owner"
        - $ref: "#/components/parameters/repo"
        - { name: issue_number, in: path, required: true, schema: { type: integer } }
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                milestone: { oneOf: [{ type: string }, { type: integer }], nullable: true }
                state: { type: string, enum: [open, closed] }
                state_reason:
                  { type: string, enum: [completed, not_planned, duplicate, reopened], nullable: true }
      responses: { "200": { description: The issue } }
  /repos/{owner}/{repo}/issues/{issue_number}/comments:
    post:
      operationId: issues/create-comment
      parameters: *issue
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, properties: { body: { type: string } }, required: [body] }
      responses: { "201": { description: The comment } }
components:
  parameters:
    owner: { name: owner, in: path, required: true, schema: { type: string } }
    repo: { name: repo, in: path, required: true, schema: { type: string } }
