# Two operations, in the shape that Stripe's document gives them.
openapi: 3.0.0
info: { title: Charges and refunds, version: "2023-08-16" }
paths:
  /v1/charges:
    get:
      operationId: GetCharges
      parameters:
        - name: created
          in: query
          style: deepObject
          explode: true
          schema:
            anyOf:
              - { type: object, properties: { gte: { type: integer }, lt: { type: integer } } }
              - { type: integer }
        - {
            name: expand,
            in: query,
            style: deepObject,
            explode: true,
            schema: &texts { type: array, items: { type: string } },
          }
        - { name: limit, in: query, style: form, schema: { type: integer } }
        - { name: starting_after, in: query, style: form, schema: { type: string } }
      # Its reads declare an empty form, too.
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: { type: object, properties: {}, additionalProperties: false }
      responses: { "200": { description: A page of charges } }
  /v1/refunds:
    post:
      operationId: PostRefunds
      requestBody:
        content:
          application/x-www-form-urlencoded:
            encoding:
              expand: { style: deepObject, explode: true }
              metadata: { style: deepObject, explode: true }
            schema:
              type: object
              additionalProperties: false
              properties:
                amount: { type: integer }
                charge: { type: string }
                expand: *texts
                metadata:
                  anyOf:
                    - { type: object, additionalProperties: { type: string } }
                    - { type: string, enum: [""] }
                reason: { type: string, enum: [duplicate, fraudulent, requested_by_customer] }
      responses: { "200": { description: The refund } }
