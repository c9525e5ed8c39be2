# The encoder's Transformer, trained under one BiLSTM and CTC.
units: {kind: char}
durations: {min: 0.1, max: 20}
search: {beam_size: 1}

frontend_conf: {freeze_convolutions: true, dropout: 0.05, mask_time_prob: 0.05}
encoder: crdnn
encoder_conf: {projection_size: 256, rnn_layers: 1, rnn_size: 256, dropout: 0.1}
model_conf: {ctc_weight: 1.0}

batch_type: length
batch_bins: 1200  # 12 s of audio
max_epoch: 8
optim: adam
optim_conf: {lr: 0.002}
scheduler: warmup_decay
scheduler_conf: {warmup_steps: 60, factor: 0.7}
optim2: adam
optim2_conf: {lr: 2e-4}
scheduler2: warmup_decay
scheduler2_conf: {warmup_steps: 200, factor: 0.7}
grad_clip: 5
best_model_criterion: [[valid, word_errors, min]]
