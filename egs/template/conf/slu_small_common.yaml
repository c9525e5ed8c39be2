# A smaller pyramid, in the same three steps, on the user's turns alone.
extends: slu_paper_common.yaml
search: {beam_size: 1, ctc_weight: 1.0}
wizard_turns: false
encoder_conf: {depths: [1, 1], size: 96, dropout: 0.2, speaker_markers: false}
decoder_conf: {num_layers: 1, hidden_size: 96, att_conf: {adim: 64, aconv_filts: 15}}
model_conf: {ctc_weight: 0.7, length_normalized_loss: false}
first_steps:
  - {words_only: true, model_conf: {ctc_weight: 1.0}, max_epoch: 8}
  - {model_conf: {ctc_weight: 1.0}, max_epoch: 6}
batch_size: 4
max_epoch: 4
optim_conf: {lr: 2e-3, fused: true}
scheduler_conf: {warmup_steps: 30}
best_model_criterion: [[valid, loss, min]]
early_stopping_criterion: [valid, word_errors, min]
keep_nbest_models: 3
