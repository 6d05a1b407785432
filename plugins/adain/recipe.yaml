method: {type: style-decoder}

generators:
  G: {type: adain, vgg: vgg19}

losses:
  content: {type: adain-content, weight: 1}
  style: {type: adain-style, weight: 10}

optimizers:
  generators: {lr: 1.0e-4, betas: [0.9, 0.999]}

data: {size: 256, zoom: 2, batch: 8, flip: false}
train: {steps: 160000, inverse_decay: 5.0e-5}

presets:
  paper: {}
  quick:
    generators:
      G: {vgg: vgg16, stages: 3, width: 32, skip: true}
    losses:
      style: {weight: 3}
    optimizers:
      generators: {lr: 1.0e-3, clip: 1}
    data: {size: 128, zoom: 1.125, batch: 1, flip: true}
    train: {minutes: 10, inverse_decay: 0, warm_up: 0.02, decay_from: 0.5, average: 0.99}
