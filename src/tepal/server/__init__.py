"""A model behind HTTP: `/predict`, `/health`, an OpenAPI schema, and a page to try it."""

from tepal.errors import needing_extra

with needing_extra("serve", "tepal serve"):
    import python_multipart as _  # noqa: F401  Starlette would miss it only at the first upload.

    from tepal.server.app import create_app
    from tepal.server.limits import Limits
    from tepal.server.listening import running, serve

__all__ = ["Limits", "create_app", "running", "serve"]
