method: {type: untrained}

generators:
  G: {type: gatys, vgg: vgg19, content: relu4_2, stages: 5, strength: 3, evaluations: 500}

data: {size: 512, flip: false, validation_images: 0}
train: {steps: 0}

presets:
  paper: {}
  quick:
    generators:
      G: {vgg: vgg16, content: relu3_1, stages: 3, evaluations: 30}
    data: {size: 128}
