method: {type: contrastive}

generators:
  G: {type: antialiased}

discriminators:
  Y: {type: antialiased}

losses:
  adversarial: {type: lsgan, weight: 1}
  nce: {type: patchnce, weight: 1, identity: true}

optimizers:
  generators: {lr: 2.0e-4, betas: [0.5, 0.999]}
  discriminators: {lr: 2.0e-4, betas: [0.5, 0.999]}

data: {size: 256, zoom: 1.1171875, batch: 1}
train: {epochs: 400, decay_from: 0.5}

presets:
  paper: {}
  fastcut:
    method: {flip: true}
    losses:
      nce: {weight: 10, identity: false}
    train: {epochs: 200, decay_from: 0.75, deliver: last}
  quick:
    generators:
      G: {width: 16, blocks: 5, init: normal, skip: true}
    discriminators:
      Y: {type: plain}
    losses:
      nce: {weight: 0.5, identity: false, width: 128, init: kaiming}
    optimizers:
      generators: {lr: 1.0e-3, betas: [0.5, 0.99], clip: 1}
      discriminators: {lr: 4.0e-4, betas: [0.5, 0.99], clip: 1}
    data: {size: 128, zoom: 1.125}
    train: {minutes: 10, decay_from: 0.5, average: 0.997}
