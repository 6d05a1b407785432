# docs/methods.md says why each part is there.
method: {type: cycle, pool: 0}

generators:
  G: &generator {type: sprint}

discriminators:
  Y: &judges
    type: several
    augment: [shift]
    of:
      features: {type: features}
      transformer: {type: features, backbone: vit_tiny_patch16_224.augreg_in21k_ft_in1k, levels: [2, 5, 8]}
      pixels: {type: plain, width: 16, layers: 4}

losses:
  adversarial: {type: lsgan, weight: 1}
  structure: {type: structure, weight: 1.5, keep: 0.8}

optimizers:
  generators: {lr: 1.5e-3, betas: [0, 0.99], clip: 1}
  discriminators: {lr: 2.0e-3, betas: [0, 0.99], clip: 0.15}

data: {size: 128, zoom: 1.125, batch: 4}
train: {minutes: 5, warm_up: 0.02, decay_from: 0.5, average: 0.995}

presets:
  quick: {}
  both:
    generators: {F: *generator}
    discriminators: {X: *judges}
    train: {minutes: 10}
  256px:
    data: {size: 256}
    train: {minutes: 30}
  512px:
    generators: {G: {width: 48}}
    data: {size: 512}
    train: {minutes: 120}
