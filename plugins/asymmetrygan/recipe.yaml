# CycleGAN's settings, with unequal generators and an edge term.
method: {type: cycle, pool: 50}

generators:
  G: {type: resnet, blocks: 9}
  F: {type: resnet, blocks: 6}

rules:
  entropy: {toward: auto}  # may swap G and F

discriminators:
  X: {type: patchgan}
  Y: {type: patchgan}

losses:
  adversarial: {type: lsgan, weight: 1}
  cycle: {type: cycle, weight: 10}
  identity: {type: identity, weight: 5}
  edge: {type: edge, weight: 1, edges: sobel}

optimizers:
  generators: {lr: 2.0e-4, betas: [0.5, 0.999]}
  discriminators: {lr: 2.0e-4, betas: [0.5, 0.999]}

data: {size: 256, zoom: 1.1171875, batch: 1}
train: {epochs: 200, decay_from: 0.5}

presets:
  paper: {}
  quick:
    method: {pool: 0}
    generators:
      G: {width: 16, blocks: 4, skip: true}
      F: {width: 16, blocks: 2, skip: true}
    discriminators:
      X: {type: plain}
      Y: {type: plain}
    losses:
      cycle: {weight: 1}
      identity: {weight: 0}
    optimizers:
      generators: {lr: 1.0e-3, betas: [0.5, 0.99], clip: 1}
      discriminators: {lr: 4.0e-4, betas: [0.5, 0.99], clip: 1}
    data: {size: 128, zoom: 1.125}
    train: {minutes: 10, decay_from: 0.5, average: 0.997}
