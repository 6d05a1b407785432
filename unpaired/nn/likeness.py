"""How alike two pictures are, whatever their colours. Losses and metrics share these."""

from torch import Tensor
from torch.nn import functional as F

from .edges import Sobel


def structure(first: Tensor, second: Tensor) -> Tensor:
    """For each pair, the correlation of smoothed gradient magnitudes at half size."""
    return correlation(*(F.avg_pool2d(Sobel()(F.avg_pool2d(x, 2)), 3, 1) for x in (first, second)))


def correlation(first: Tensor, second: Tensor) -> Tensor:
    """Pearson's, for each pair of images. Two flat ones give 1, and one flat one about 0."""
    a, b = (x.flatten(1) - x.flatten(1).mean(1, keepdim=True) for x in (first, second))
    ab, aa, bb = ((x * y).mean(1) + 1e-10 for x, y in ((a, b), (a, a), (b, b)))
    return ab / (aa * bb).sqrt()
