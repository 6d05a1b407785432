# The authors' settings for horse2zebra.
method: {type: cycle, pool: 50}

generators:
  G: {type: attention}
  F: {type: attention}

discriminators:
  X: {type: patchgan}
  Y: {type: patchgan}

losses:
  adversarial: {type: lsgan, weight: 1}
  cycle: {type: cycle, weight: 10}
  identity: {type: identity, weight: 5}

optimizers:
  generators: {lr: 2.0e-4, betas: [0.5, 0.999]}
  discriminators: {lr: 2.0e-4, betas: [0.5, 0.999]}

data: {size: 256, zoom: 1.1171875, batch: 4}
train: {epochs: 60}

presets:
  paper: {}
  geometric:  # theirs for selfie2anime, where shapes must change
    generators:
      G: {keep_input: false}
      F: {keep_input: false}
    train: {epochs: 200, decay_from: 0.5, deliver: last}
  quick:
    method: {pool: 0}
    generators:
      G: &small {width: 16, blocks: 3, masks: 4, kernel: 3, skip: true}
      F: *small
    discriminators:
      X: {type: plain}
      Y: {type: plain}
    losses:
      cycle: {weight: 1}
      identity: {weight: 0}
    optimizers:
      generators: {lr: 1.0e-3, betas: [0.5, 0.99], clip: 1}
      discriminators: {lr: 4.0e-4, betas: [0.5, 0.99], clip: 1}
    data: {size: 128, zoom: 1.125, batch: 1}
    train: {minutes: 10, decay_from: 0.5, average: 0.997}
