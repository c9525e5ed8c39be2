# A dozen concepts are learnt in half the epochs of the small preset.
first_steps:
  - {words_only: true, model_conf: {ctc_weight: 1.0}, max_epoch: 4}
  - {model_conf: {ctc_weight: 1.0}, max_epoch: 3}
max_epoch: 2
