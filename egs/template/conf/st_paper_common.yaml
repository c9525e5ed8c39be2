# Table 4's model, fairseq's s2t_transformer_xs. docs/protocol.md lists the differences.
units: {kind: unigram, size: 1000}
durations: {min: 0.05, max: 30}
search: {beam_size: 5, ctc_weight: 0.0, maxlenratio: 1.0, normalize_length: true}
normalize: utterance_mvn
normalize_conf: {norm_vars: true, eps: 1e-8}

encoder: conv_transformer
encoder_conf: {conv_channels: 1024, width: 256, layers: 6, heads: 4, feed_forward: 1024, dropout: 0.3}
decoder: transformer
decoder_conf:
  num_blocks: 3
  attention_heads: 4
  linear_units: 1024
  dropout_rate: 0.3
  positional_dropout_rate: 0.3
  self_attention_dropout_rate: 0.3
  src_attention_dropout_rate: 0.3
model_conf: {ctc_weight: 0.0, lsm_weight: 0.0, length_normalized_loss: true, report_cer: false, report_wer: false}

batch_type: length
batch_bins: 40000
accum_grad: 8
max_epoch: 500
optim: adam
optim_conf: {lr: 2e-3}
scheduler: warmuplr
scheduler_conf: {warmup_steps: 10000}
grad_clip: 10
best_model_criterion: [[train, total_count, max]]  # so the mean is that of the last epochs
keep_nbest_models: 10
