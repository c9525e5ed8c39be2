# Regime (c) in two epochs: the encoder's Transformer, trained under a linear head.
units: {kind: char}
durations: {min: 0.1, max: 20}
search: {beam_size: 1}

frontend_conf: {freeze_convolutions: true, dropout: 0.05, mask_time_prob: 0.05}
encoder: crdnn
encoder_conf: {projection_size: 512, dropout: 0.1}
model_conf: {ctc_weight: 1.0}

batch_type: length
batch_bins: 1200  # 12 s of audio
max_epoch: 2
optim: adam
optim_conf: {lr: 0.002}
optim2: adam
optim2_conf: {lr: 1e-4, fused: true}
scheduler2: warmuplr
scheduler2_conf: {warmup_steps: 60}
grad_clip: 5
best_model_criterion: [[valid, loss, min]]
