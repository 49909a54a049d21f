# Two operations, in the shape that an API server's document gives them. It names no server.
openapi: 3.0.0
info: { title: Deployments, version: v1 }
paths:
  /apis/apps/v1/namespaces/{namespace}/deployments:
    parameters:
      - &namespace {
          name: namespace,
          in: path,
          required: true,
          schema: &text { type: string, uniqueItems: true },
        }
    get:
      operationId: listAppsV1NamespacedDeployment
      parameters:
        - { name: continue, in: query, schema: *text }
        - { name: labelSelector, in: query, schema: *text }
        - { name: limit, in: query, schema: { type: integer, uniqueItems: true } }
      responses: { "200": { description: A page of deployments } }
  /apis/apps/v1/namespaces/{namespace}/deployments/{name}:
    parameters:
      - { name: name, in: path, required: true, schema: *text }
      - *namespace
    patch:
      operationId: patchAppsV1NamespacedDeployment
      parameters:
        - { name: fieldValidation, in: query, schema: *text }
      requestBody:
        required: true
        content:
          application/apply-patch+yaml: &patch { schema: { $ref: "#/components/schemas/meta.v1.Patch" } }
          application/json-patch+json: *patch
          application/merge-patch+json: *patch
          application/strategic-merge-patch+json: *patch
      responses: { "200": { description: The deployment } }
components:
  schemas:
    meta.v1.Patch: { type: object }
