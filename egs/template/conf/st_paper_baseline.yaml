extends: st_paper_common.yaml
features: {kind: fbank, num_mel_bins: 80}
model_conf: {scaled_embeddings: true}
