# The source is the paintings, so the paper's direction, from photos to ink, is F's.
extends: cyclegan

generators:
  F: {blocks: 6}

losses:
  cycle: {type: feature}
  salient-edge: {type: salient-edge, weight: {forward: 0, reverse: 1}}

presets:
  unet:
    generators:
      F: {blocks: null}
  quick:
    generators:
      G: {blocks: 4}
      F: {blocks: 2}
    losses:
      cycle: {weight: 0.2, reduce: 4}
      salient-edge: {edges: sobel, mask: true, reduce: 4, stages: 2}
