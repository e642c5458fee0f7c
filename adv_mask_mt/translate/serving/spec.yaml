# The answer of GET /spec, in Swagger 2.0 as LibreTranslate gives it. The server adds its version.
swagger: "2.0"
info:
  title: LibreTranslate  # clients know a server by this
  description: adv_mask_mt, which serves LibreTranslate's API for one language pair
consumes: [application/x-www-form-urlencoded, multipart/form-data]
produces: [application/json]
paths:
  /translate:
    post:
      parameters:
        - &q {name: q, in: formData, type: string, required: true, description: The text. Repeat it for several}
        - {name: source, in: formData, type: string, required: true, description: The source language or `auto`}
        - {name: target, in: formData, type: string, required: true, description: The target language}
        - {name: format, in: formData, type: string, required: false, enum: [text, html], default: text}
        - {name: alternatives, in: formData, type: integer, required: false, default: 0}
      responses: {"200": {description: The translation of `q`}}
  /detect:
    post:
      parameters: [*q]
      responses: {"200": {description: The model's source language}}
  /languages:
    get: &languages
      responses: {"200": {description: The two languages}}
    post: *languages
  /frontend/settings:
    get:
      responses: {"200": {description: The language pair and the limits}}
  /health:
    get: &health
      responses: {"200": {description: The server is running}}
    head: *health
