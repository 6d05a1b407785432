"""The one module that plugins import. `plugin.pyi` lists its names.

They load on first use, so that registering a plugin does not import torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub("unpaired", __file__)
