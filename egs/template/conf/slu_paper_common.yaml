# Table 3's model, in its three steps. docs/protocol.md lists the differences.
units: {kind: word}
durations: {min: 0.04}
search: {beam_size: 1, ctc_weight: 0.3, maxlenratio: 1.0}
wizard_turns: true
normalize: global_mvn

encoder: pyramid
encoder_conf: {depths: [1, 2, 1], size: 256, dropout: 0.5, least_frames: 15, speaker_markers: true}
decoder: rnn
decoder_conf: {rnn_type: lstm, num_layers: 2, hidden_size: 256, dropout: 0.12, att_conf: {atype: location, adim: 256}}
model_conf: {ctc_weight: 0.3, length_normalized_loss: true, report_cer: false, report_wer: false}

first_steps:
  - &without_decoder
    words_only: true
    model_conf: {ctc_weight: 1.0}
    batch_size: 10
    max_epoch: 150
    scheduler_conf: {warmup_steps: 0}
    best_model_criterion: [[valid, word_errors, min]]
    early_stopping_criterion: [valid, word_errors, min]
  - {<<: *without_decoder, words_only: false}
batch_type: sorted
batch_size: 5
max_epoch: 150
patience: 20
optim: adamw
optim_conf: {lr: 5e-4, weight_decay: 1e-4}
scheduler: warmup_decay
scheduler_conf: {warmup_steps: 10786, factor: 0.98}
grad_clip: 5
# The last step starts from a trained CTC, whose errors may be lowest before the decoder has learnt anything.
best_model_criterion: [[valid, acc, max]]
early_stopping_criterion: [valid, acc, max]
