"""Swarm hyperparameter search for time-series models, on Ray Tune.

Names load on first use, so that the command line starts without importing torch or Ray.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
