# The settings of the authors' code, with its VGG term mended: see docs/methods.md.
extends: cyclegan

generators:
  G: {init: xavier}
  F: {init: xavier}

discriminators:
  X: {init: xavier}
  Y: {init: xavier}

losses:
  cycle: {weight: {forward: 1, reverse: 0.5}}
  identity: {weight: 10}
  perceptual: {type: perceptual, weight: 1}

# The values above override cyclegan's presets. These entries restore what each preset needs.
presets:
  unet:
    generators:
      G: {init: null}
      F: {init: null}
  chinese-painting:
    losses:
      identity: {weight: 0}
  quick:
    discriminators:
      X: {init: null}
      Y: {init: null}
    losses:
      identity: {weight: 0}
      perceptual: {weight: 0.02, reduce: 4}
