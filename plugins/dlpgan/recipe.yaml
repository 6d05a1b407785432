# The settings of section 4.2. docs/methods.md lists what the paper leaves open.
method: {type: cycle, pool: 50}

generators:
  G: {type: dense-fusion}       # the strict generator, paintings to photos
  F: {type: resnet, blocks: 6}  # the relaxed one, back

discriminators:
  X: {type: patchgan}
  Y: {type: patchgan}

losses:
  adversarial: {type: lsgan, weight: 1, factor: 0.5}            # equations 3 to 6
  feature: {type: feature, weight: 10}                          # equation 7
  semantic: {type: semantic, weight: 10, mu: 1, edges: dexined} # equations 8 and 9
  identity: {type: identity, weight: 5}                         # equation 10

optimizers:
  generators: {lr: 2.0e-4, betas: [0.5, 0.999]}
  discriminators: {lr: 2.0e-4, betas: [0.5, 0.999]}

data: {size: 512, zoom: 1.1484375, batch: 1}  # 588 px, cropped to 512
train: {epochs: 200, decay_from: 0.5}

presets:
  paper: {}
  quick:
    method: {pool: 0}
    generators:
      G: {width: 16, blocks: 1, skip: true, backbone: resnet18.a1_in1k}
      F: {width: 8, blocks: 2, skip: true}
    discriminators:
      X: {type: plain, width: 16}
      Y:
        type: several
        augment: [shift]
        of:
          features: {type: features}
          pixels: {type: plain, width: 16, layers: 4}
    losses:
      adversarial: {factor: 1}
      feature: {weight: 0.02, reduce: 4}
      semantic: {weight: 0.7, edges: sobel, reduce: 4, stages: 2}
      identity: {weight: 0}
    optimizers:
      generators: {lr: 1.5e-3, betas: [0, 0.99], clip: 1}
      discriminators: {lr: 1.5e-3, betas: [0, 0.99], clip: 0.3}
    data: {size: 128, zoom: 1.125, batch: 2}
    train: {minutes: 10, warm_up: 0.02, decay_from: 0.5, average: 0.995}

ablations:
  losses:  # Table 4
    task: sketch
    variants:
      full: {}
      adversarial-only: {losses.feature.weight: 0, losses.semantic.weight: 0, losses.identity.weight: 0}
      no-identity: {losses.identity.weight: 0}
      no-semantic: {losses.semantic.weight: 0}
      no-feature: {losses.feature.weight: 0}
  mu:  # Table 5
    task: landscape
    variants:
      mu-20: {losses.semantic.mu: 20}
      mu-5: {losses.semantic.mu: 5}
      mu-1: {losses.semantic.mu: 1}
      mu-0.1: {losses.semantic.mu: 0.1}
  fusion:  # Figure 6
    task: landscape
    variants:
      fusion: {generators.G.fusion: true}
      no-fusion: {generators.G.fusion: false}
