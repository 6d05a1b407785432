# UNIT's discriminators, optimisers and reconstruction terms, as in the authors' summer2winter.
extends: unit

method: {type: content-style}

generators:
  G: {type: munit}
  F: {type: munit}

losses:
  prior: null
  content: {type: content-code, weight: 1}
  style: {type: style-code, weight: 1}

presets:
  quick:
    generators:
      G: &small {width: 16, blocks: 2, skip: true}
      F: *small
    losses:
      content: {weight: 0.3}
      style: {weight: 0.3}
