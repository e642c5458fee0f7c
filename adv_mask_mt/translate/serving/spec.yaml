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
        - &source {name: source, in: formData, type: string, required: true, description: The source language or `auto`}
        - &target {name: target, in: formData, type: string, required: true, description: The target language}
        - {name: format, in: formData, type: string, required: false, enum: [text, html], default: text}
        - {name: alternatives, in: formData, type: integer, required: false, default: 0}
        - {name: sentences, in: formData, type: boolean, required: false, description: Describe each sentence}
        - {name: unwrap, in: formData, type: boolean, required: false, description: Join wrapped lines}
      responses: {"200": {description: "The translation of `q`, with its confidence and doubts"}}
  /translate_file:
    post:
      consumes: [multipart/form-data]
      parameters: [{name: file, in: formData, type: file, required: true}, *source, *target]
      responses: {"200": {description: The address of the translated file}}
  /download_file/{key}/{name}:
    get:
      parameters:
        - {name: key, in: path, type: string, required: true}
        - {name: name, in: path, type: string, required: true}
      produces: [application/octet-stream]
      responses: {"200": {description: The translated file}}
  /suggest:
    post:
      parameters:
        - {name: q, in: formData, type: string, required: true, description: The text}
        - {name: s, in: formData, type: string, required: true, description: Its right translation}
        - *source
        - *target
      responses: {"200": {description: The correction is saved}, "403": {description: The server saves none}}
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
