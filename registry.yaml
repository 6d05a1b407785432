# The catalogue: bundled plugins, tasks, and all that can be downloaded.
# A file given with --registry has the same form, less `plugins`, and overrides this one by name.

plugins:
  - unpaired.builtin
  - unpaired_plugins.dlpgan
  - unpaired_plugins.sprint
  - unpaired_plugins.cyclegan
  - unpaired_plugins.asymmetrygan
  - unpaired_plugins.dstn
  - unpaired_plugins.attentiongan
  - unpaired_plugins.inkwash
  - unpaired_plugins.cut
  - unpaired_plugins.unit
  - unpaired_plugins.munit
  - unpaired_plugins.adain
  - unpaired_plugins.gatys
  - unpaired_plugins.sketch

tasks:
  demo:
    summary: Ink-wash ↔ photo-like mountains, drawn from a seed; needs no data
    preset: quick
    settings:
      data:
        names: [ink, photo]
        source: {type: scenes, style: ink}
        target: {type: scenes, style: photo}
      train: {minutes: 2.5, decay_from: 0.5}  # too short for averaging alone to settle the colours
  landscape:
    summary: Chinese landscape paintings ↔ photos
    settings:
      data:
        names: [painting, photo]
        source: {type: folder, download: paintings}
        target: {type: folder, download: landscape-photos}
        train_images: 800
        test_images: 200
  sketch:
    summary: Chinese landscape paintings ↔ line drawings (yours, or computed from photos)
    settings:
      rules: {line-art: {}}
      data:
        names: [painting, drawing]
        source: {type: folder, download: paintings}
        target: {type: contours, download: landscape-photos}
        train_images: 800
        test_images: 200
  horse2zebra:
    summary: Horses ↔ zebras
    settings:
      data:
        names: [horse, zebra]
        source: {type: folder, download: horse2zebra, path: horse2zebra/trainA, test: horse2zebra/testA}
        target: {type: folder, download: horse2zebra, path: horse2zebra/trainB, test: horse2zebra/testB}
  apple2orange:
    summary: Apples ↔ oranges
    settings:
      data:
        names: [apple, orange]
        source: {type: folder, download: apple2orange, path: apple2orange/trainA, test: apple2orange/testA}
        target: {type: folder, download: apple2orange, path: apple2orange/trainB, test: apple2orange/testB}
  monet2photo:
    summary: Monet's paintings ↔ photos
    settings:
      data:
        names: [monet, photo]
        source: {type: folder, download: monet2photo, path: monet2photo/trainA, test: monet2photo/testA}
        target: {type: folder, download: monet2photo, path: monet2photo/trainB, test: monet2photo/testB}
  selfie2anime:
    summary: Selfies ↔ anime faces; download it yourself and pass --data
    settings:
      data:
        names: [selfie, anime]
        source: {type: folder, download: selfie2anime}
        target: {type: folder, download: selfie2anime}

archives:
  paintings:
    summary: 2,192 Chinese landscape paintings from four museums (Xue 2021)
    page: https://github.com/alicex2020/Chinese-Landscape-Painting-Dataset
    urls:
      - https://github.com/alicex2020/Chinese-Landscape-Painting-Dataset/raw/298437e/All-Paintings/Harvard/Harvard-1.zip
      - https://github.com/alicex2020/Chinese-Landscape-Painting-Dataset/raw/298437e/All-Paintings/Metropolitan/Metropolitan-1.zip
      - https://github.com/alicex2020/Chinese-Landscape-Painting-Dataset/raw/298437e/All-Paintings/Metropolitan/Metropolitan-2.zip
      - https://github.com/alicex2020/Chinese-Landscape-Painting-Dataset/raw/298437e/All-Paintings/Princeton/Princeton-1.zip
      - https://github.com/alicex2020/Chinese-Landscape-Painting-Dataset/raw/298437e/All-Paintings/Princeton/Princeton-2.zip
      - https://github.com/alicex2020/Chinese-Landscape-Painting-Dataset/raw/298437e/All-Paintings/Smithsonian/Smithsonian-1.zip
      - https://github.com/alicex2020/Chinese-Landscape-Painting-Dataset/raw/298437e/All-Paintings/Smithsonian/Smithsonian-2.zip
      - https://github.com/alicex2020/Chinese-Landscape-Painting-Dataset/raw/298437e/All-Paintings/Smithsonian/Smithsonian-3.zip
      - https://github.com/alicex2020/Chinese-Landscape-Painting-Dataset/raw/298437e/All-Paintings/Smithsonian/Smithsonian-4.zip
      - https://github.com/alicex2020/Chinese-Landscape-Painting-Dataset/raw/298437e/All-Paintings/Smithsonian/Smithsonian-5.zip
      - https://github.com/alicex2020/Chinese-Landscape-Painting-Dataset/raw/298437e/All-Paintings/Smithsonian/Smithsonian-6.zip
      - https://github.com/alicex2020/Chinese-Landscape-Painting-Dataset/raw/298437e/All-Paintings/Smithsonian/Smithsonian-7.zip
  landscape-photos:
    summary: Over 4,000 landscape photos (Kaggle, arnaud58/landscape-pictures)
    page: https://www.kaggle.com/datasets/arnaud58/landscape-pictures
    urls: [https://www.kaggle.com/api/v1/datasets/download/arnaud58/landscape-pictures]
  horse2zebra:
    summary: The horse2zebra set (Zhu et al. 2017)
    page: https://efrosgans.eecs.berkeley.edu/cyclegan/datasets/
    urls: [https://efrosgans.eecs.berkeley.edu/cyclegan/datasets/horse2zebra.zip]
  apple2orange:
    summary: The apple2orange set (Zhu et al. 2017)
    page: https://efrosgans.eecs.berkeley.edu/cyclegan/datasets/
    urls: [https://efrosgans.eecs.berkeley.edu/cyclegan/datasets/apple2orange.zip]
  monet2photo:
    summary: The monet2photo set (Zhu et al. 2017)
    page: https://efrosgans.eecs.berkeley.edu/cyclegan/datasets/
    urls: [https://efrosgans.eecs.berkeley.edu/cyclegan/datasets/monet2photo.zip]
  selfie2anime:
    summary: The selfie2anime set, published with U-GAT-IT on Google Drive
    page: https://github.com/taki0112/UGATIT

weights:
  vgg16:
    summary: VGG-16 trained on ImageNet (553 MB)
    file: vgg16.tv_in1k.safetensors
    hub: timm/vgg16.tv_in1k/model.safetensors
    sha256: 57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8
  vgg19:
    summary: VGG-19 trained on ImageNet (575 MB)
    file: vgg19.tv_in1k.safetensors
    hub: timm/vgg19.tv_in1k/model.safetensors
  timm/resnet18.a1_in1k:
    summary: ResNet-18 trained on ImageNet (47 MB)
    file: resnet18.a1_in1k.safetensors
    hub: timm/resnet18.a1_in1k/model.safetensors
    sha256: 80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612
  timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k:
    summary: ViT-Tiny trained on ImageNet-21k (23 MB)
    file: vit_tiny_patch16_224.augreg_in21k_ft_in1k.safetensors
    hub: timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k/model.safetensors
    sha256: fecf81b492bd13ee7a5297cb74d1d417aac8bf7e1b7d96aed89c4691984587ed
  inception-tv:
    summary: Inception v3 with torchvision's ImageNet weights, not those of published FID (96 MB)
    file: inception_v3.tv_in1k.safetensors
    hub: timm/inception_v3.tv_in1k/model.safetensors
    sha256: 9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb
  inception-standard:
    summary: The 2015 TensorFlow Inception of published FID, as torch-fidelity converted it
    file: weights-inception-2015-12-05-6726825d.pth
    url: https://github.com/toshas/torch-fidelity/releases/download/v0.2.0/weights-inception-2015-12-05-6726825d.pth
  dinov2-small:
    summary: DINOv2-small (Oquab et al., 88 MB)
    file: dinov2-small.safetensors
    hub: facebook/dinov2-small/model.safetensors
    sha256: ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1
  dexined:
    summary: The DexiNed edge detector trained on BIPED (Soria et al.)
    file: DexiNed_BIPED_10.pth
    hub: kornia/dexined/DexiNed_BIPED_10.pth
  teed:
    summary: The TEED edge detector trained on BIPED (Soria et al., MIT licence)
    file: 7_model.pth
    url: https://raw.githubusercontent.com/xavysp/TEED/40fa4b1391dc6424f88989d0ca75d5b592c8681d/checkpoints/BIPED/7/7_model.pth
    sha256: d0109e7f40e7d9f1f495d34947eb08167e8fbb0a13b4e6ab3121261fb8d5a416
