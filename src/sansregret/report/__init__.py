"""Results for people: sentences, tables, figures and pages. No arithmetic happens here."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["plot"])
