# The published attention model for ETAPE, the benchmark's smaller corpus.
extends: asr_paper_common.yaml
units: {kind: unigram, size: 500}
durations: {min: 0.1, max: 20}
search: {beam_size: 20, ctc_weight: 0.0, temperature: 1.5, maxlenratio: 1.0, normalize_length: true}

encoder: crdnn
encoder_conf: {rnn_type: gru, rnn_size: 500, dense_size: 500, dropout: 0.15, orthogonal_init: true}
decoder: embedding_rnn
decoder_conf:
  rnn_type: gru
  hidden_size: 500
  embedding_size: 128
  dropout: 0.15
  context_residual: true
  orthogonal_init: true
  att_conf: {atype: location, adim: 256, aconv_chans: 4, aconv_filts: 100}
model_conf: {ctc_weight: 0.3, lsm_weight: 0.1}
ctc_epochs: 30

batch_size: 6
max_epoch: 100
best_model_criterion: [[valid, wer, min]]
