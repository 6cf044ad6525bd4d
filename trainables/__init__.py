"""Windows and scaling, models, training, metrics and saved models. Only `trainable` imports Ray."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
