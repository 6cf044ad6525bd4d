"""Search spaces, ask/tell optimizers, and their Ray Tune searchers. Only the searchers import Ray."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
