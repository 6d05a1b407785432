"""What DSTN adds to CycleGAN."""

from torch import Tensor
from torch.nn import functional as F

from unpaired.plugin import VGG16, Factor, Images, Parts, Term, shrink


class Perceptual(Term):
    """‖VGG_relu2_2(x) − VGG_relu2_2(G(x))‖², on images made `reduce` times smaller."""

    batchable = True

    def __init__(self, parts: Parts, *, reduce: Factor = 1) -> None:
        super().__init__()
        self.vgg, self.reduce = parts.shared(VGG16), reduce

    def relu2_2(self, images: Tensor) -> Tensor:
        return self.vgg(shrink(images, self.reduce), stages=2)[-1].float()

    def forward(self, images: Images) -> Tensor:
        return F.mse_loss(self.relu2_2(images.translation), self.relu2_2(images.source))
