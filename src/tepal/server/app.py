"""The routes."""

from fastapi import FastAPI, HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from tepal.data.images.read import Upload
from tepal.errors import TepalError
from tepal.model import Model
from tepal.server import page, uploads
from tepal.server.limits import USUAL_LIMITS, Limits, bounded
from tepal.server.query import NO_QUERY, Query
from tepal.server.schema import openapi
from tepal.server.service import Service
from tepal.workflow.plain_text import printable

_FORM = "application/x-www-form-urlencoded"


def create_app(model: Model, limits: Limits = USUAL_LIMITS) -> FastAPI:
    """An ASGI application with its kernels warm, to run or to mount in another."""
    limits = limits.fitted(len(model.features), len(model.classes))
    service = Service(model.pipeline, limits)
    service.warm_up()
    html, policy = page.render(model, limits)

    async def answer(request: Request) -> Response:
        query = Query.parse(request.query_params) if request.scope["query_string"] else NO_QUERY
        kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if kind == "multipart/form-data":
            files = await uploads.from_form(request, limits)
            return await service.answer_files(files, query)
        body = await request.body()
        # curl -d calls whatever it sends a form.
        if kind == "application/json" or (kind in ("", _FORM) and body.lstrip().startswith(b"{")):
            return await service.answer_rows(body, query)
        return await service.answer_files([Upload("body", body)], query)

    async def predict(request: Request) -> Response:
        try:
            return await answer(bounded(request, limits.body_bytes))
        except TepalError as error:
            raise HTTPException(422, printable(str(error))) from error
        except ClientDisconnect:
            return Response(status_code=400)

    async def health(_: Request) -> Response:
        return Response(b'{"status":"ok"}', media_type="application/json")

    async def index(_: Request) -> Response:
        return Response(html, media_type="text/html", headers={"Content-Security-Policy": policy})

    # FastAPI's own pages of documentation would load their scripts from another site.
    app = FastAPI(docs_url=None, redoc_url=None)
    app.add_route("/predict", predict, ["POST"])
    app.add_route("/health", health)
    app.add_route("/", index)
    schema = openapi(model, limits)
    app.openapi = lambda: schema  # type: ignore[method-assign]
    return app
