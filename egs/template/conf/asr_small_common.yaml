# What the small baseline and the small frozen system share. It learns in minutes on a CPU.
units: {kind: char}
durations: {min: 0.1, max: 20}
# An hour of speech leaves the attention decoder too weak to help the search: take CTC's best path.
search: {beam_size: 1, ctc_weight: 1.0, maxlenratio: 1.0}

encoder: crdnn
encoder_conf: {projection_size: 256, rnn_type: lstm, rnn_layers: 2, rnn_size: 160, dropout: 0.2}
decoder: transformer
decoder_conf: {num_blocks: 1, attention_heads: 4, linear_units: 512, dropout_rate: 0.1}
model_conf: {ctc_weight: 0.7, lsm_weight: 0.1, report_cer: false, report_wer: false}

batch_type: length
batch_bins: 2000  # 20 s of audio
max_epoch: 15
optim: adamw
optim_conf: {lr: 0.002, weight_decay: 0.05, fused: true}
scheduler: warmuplr
scheduler_conf: {warmup_steps: 300}
grad_clip: 5
best_model_criterion: [[valid, loss, min]]
keep_nbest_models: 5
