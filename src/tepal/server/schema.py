"""The OpenAPI description, made from the model's own columns and classes."""

from typing import Any

import msgspec

from tepal.data import TablePreprocessing
from tepal.model import Model
from tepal.server.answers import Prediction
from tepal.server.fields import Question, questions
from tepal.server.limits import Limits
from tepal.server.query import Query
from tepal.version import __version__
from tepal.workflow.summaries import headline

type Schema = dict[str, Any]

_TYPES = {"number": "number", "boolean": "boolean"}
_FILE = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}


def openapi(model: Model, limits: Limits) -> Schema:
    classes, preprocessing = list(model.pipeline.classes), model.pipeline.preprocessing
    _, schemas = msgspec.json.schema_components([Prediction, Query])
    parameters = schemas.pop("Query")["properties"]
    answer = schemas["Prediction"]["properties"]
    answer["prediction"]["enum"] = classes
    answer["probabilities"] = _object({name: {"type": "number"} for name in classes})

    files = {"type": "array", "items": _FILE, "maxItems": limits.files}
    bodies = {"multipart/form-data": {"schema": _object({"file": files})}}
    if isinstance(preprocessing, TablePreprocessing):
        asked = questions(preprocessing)
        schemas["Row"] = _object({question.name: _column(question) for question in asked})
        rows = _array_of("Row") | {"minItems": 1, "maxItems": limits.rows}
        example = {"rows": [{question.name: question.example for question in asked}]}
        bodies["application/json"] = {"schema": _object({"rows": rows}), "example": example}
        bodies["text/csv"] = {"schema": {"type": "string"}}
        del parameters["seen"], answer["seen"]
        stated = f"{limits.rows:,} rows, or tables that unpack to {limits.unpacked_bytes:,} bytes"
    else:
        bodies["image/*"] = {"schema": _FILE}
        parameters = {name: parameters[name] for name in ("format", "seen")}
        stated = f"{limits.pixels:,} pixels in all"

    answered = _object({"predictions": _array_of("Prediction")})
    answered["properties"]["notes"] = {"type": "array", "items": {"type": "string"}}
    refusal = _object({"detail": {"type": "string"}})
    predict = {
        "operationId": "predict",
        "summary": "Answer each row or image, in order",
        "parameters": [{"name": n, "in": "query", "schema": s} for n, s in parameters.items()],
        "requestBody": {"required": True, "content": bodies},
        "responses": {
            "200": _response("The answers.", answered),
            "413": _response(f"Over {limits.body_bytes:,} bytes, or {stated}.", refusal),
            "4XX": _response("A bad request. The detail names the field.", refusal),
        },
    }
    health = _response("The model is ready.", _object({"status": {"const": "ok"}}))
    return {
        "openapi": "3.1.0",
        "info": {
            "title": f"Tepal model of {model.record.target}",
            "description": f"Scored {headline(model.score)}.",
            "version": __version__,
        },
        "paths": {
            "/predict": {"post": predict},
            "/health": {"get": {"operationId": "health", "responses": {"200": health}}},
        },
        "components": {"schemas": schemas},
    }


def _column(question: Question) -> Schema:
    """Ranges and categories only describe: a value outside them is flagged, not refused."""
    schema: Schema = {"type": [_TYPES.get(question.kind, "string"), "null"]}
    if question.low is not None:
        schema["description"] = f"From {question.low} to {question.high} in training."
    is_category = question.kind != "boolean" and question.choices
    return schema | {"examples": list(question.choices) if is_category else [question.example]}


def _object(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _array_of(name: str) -> Schema:
    return {"type": "array", "items": {"$ref": f"#/components/schemas/{name}"}}


def _response(description: str, schema: Schema) -> Schema:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
