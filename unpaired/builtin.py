"""The engine's own parts, registered through the hooks that every plugin uses."""

from .registry.hooks import Register, hookimpl


@hookimpl
def register_generators(register: Register) -> None:
    register("resnet", "unpaired.nn.resnet:resnet", "Encoder, residual blocks, decoder")


@hookimpl
def register_discriminators(register: Register) -> None:
    register("patchgan", "unpaired.nn.patchgan:PatchGAN", "Scores overlapping 70 px patches")
    register("plain", "unpaired.nn.patchgan:PlainPatchGAN", "A light PatchGAN without norms")
    register("features", "unpaired.nn.features:FeatureHeads", "Heads on a frozen timm network")
    register("several", "unpaired.nn.staged:Several", "Several at once, with augmentation")


@hookimpl
def register_losses(register: Register) -> None:
    register("lsgan", "unpaired.losses.adversarial:LeastSquares", "Least-squares adversarial loss")
    register("cycle", "unpaired.losses.pixel:Cycle", "L1 between a source and its reconstruction")
    register("identity", "unpaired.losses.pixel:Identity", "L1 change to a target-domain image")


@hookimpl
def register_datasets(register: Register) -> None:
    register("folder", "unpaired.data.datasets:Folder", "A folder of images, local or downloaded")
    register("scenes", "unpaired.data.datasets:Scenes", "Mountain scenes drawn from a seed")


@hookimpl
def register_edges(register: Register) -> None:
    register("dexined", "unpaired.nn.edges:DexiNed", "DexiNed, 35 M parameters (downloaded)")
    register("teed", "unpaired.nn.teed:TEED", "TEED, 59 k parameters (downloaded)")
    register("sobel", "unpaired.nn.edges:Sobel", "Sobel gradient magnitude (no download)")


@hookimpl
def register_methods(register: Register) -> None:
    register("cycle", "unpaired.training.cycle:CycleMethod", "Two generators, there and back")


@hookimpl
def register_metrics(register: Register) -> None:
    sets, pairs = "unpaired.evaluation.distribution", "unpaired.evaluation.pairs"
    register("fid-tv", f"{sets}:fid_tv", "FID on torchvision's Inception; not the published FID")
    register("kid-tv", f"{sets}:kid_tv", "KID on torchvision's Inception")
    register("kid-dino", f"{sets}:kid_dino", "KID on DINOv2-small, a second opinion")
    register("psnr", f"{pairs}:PSNR", "Peak signal-to-noise ratio of input and translation")
    register("ssim", f"{pairs}:SSIM", "Structural similarity of input and translation")
    register("lpips", f"{pairs}:Perceptual", "Perceptual distance of input and translation")
    register("structure", f"{pairs}:Structure", "How well the input's edges survive")
    register("fid-standard", f"{sets}:fid_standard", "FID as published (only if asked for)")
    register("kid-standard", f"{sets}:kid_standard", "KID as published (only if asked for)")


@hookimpl
def register_loggers(register: Register) -> None:
    register("tensorboard", "unpaired.training.loggers:TensorBoard", "Event files for TensorBoard")
