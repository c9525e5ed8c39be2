# The same row, in fewer and larger steps.
extends: emotion_paper.yaml
lr: 3e-3
min_epoch: 10
max_epoch: 25
patience: 5
