openapi: 3.0.3
info: {title: Café shop, version: 1.0}
servers:
  - url: https://{region}.shop.example/v1/
    variables: {region: {default: eu}}
paths:
  /orders/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: getOrder
      summary: Look up an order
      parameters:
        - {name: country, in: query, schema: {type: string, enum: [NO, SE, 007]}}
        - {name: X-Version, in: header, required: true, schema: {default: 2024-01-01}}
    put:
      summary: Change an order
      parameters:
        - {name: notify, in: query, schema: {type: boolean}}
      requestBody:
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/Order"
                - required: [total]
  /photos:
    post:
      operationId: addPhoto
      requestBody: {content: {image/png: {}}}
  /lines:
    post:
      operationId: addLines
      requestBody: {content: {application/json: {schema: {$ref: "lines.yaml#/Lines"}}}}
components:
  parameters:
    Id: {name: id, in: path, required: true, schema: {type: string}}
  schemas:
    Order:
      type: object
      required: [made]
      properties:
        id: {type: string}
        made: {type: string, readOnly: true}
        total: {type: number, description: In €}
        replaces: {$ref: "#/components/schemas/Order"}
