# The authors' settings for summer2winter.
method: {type: shared-code}

generators:
  G: {type: unit}
  F: {type: unit}

discriminators:
  X: {type: multiscale}
  Y: {type: multiscale}

losses:
  adversarial: {type: lsgan, weight: 1, factor: 3, judge_factor: 3}  # sums over the three scales
  autoencoding: {type: identity, weight: 10}
  cycle: {type: cycle, weight: 10}
  prior: {type: code-prior, weight: 0.01}

optimizers:
  generators: {lr: 1.0e-4, betas: [0.5, 0.999], weight_decay: 1.0e-4}
  discriminators: {lr: 1.0e-4, betas: [0.5, 0.999], weight_decay: 1.0e-4}

data: {size: 256, batch: 1}
train: {steps: 1000000, halve_every: 100000}

presets:
  paper: {}
  quick:
    generators:
      G: &small {width: 16, blocks: 2, skip: true}
      F: *small
    discriminators:
      X: {type: plain}
      Y: {type: plain}
    losses:
      adversarial: {factor: 1}
      autoencoding: {weight: 5}
      cycle: {weight: 3}
    optimizers:
      generators: {lr: 1.0e-3, betas: [0.5, 0.99], clip: 1}
      discriminators: {lr: 4.0e-4, betas: [0.5, 0.99], clip: 1}
    data: {size: 128, zoom: 1.125}
    train: {minutes: 10, decay_from: 0.5, average: 0.997}
