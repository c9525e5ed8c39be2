# Table 5: LinTh, GRU-32 and GRU-64 for each dimension, from three seeds.
features: {kind: fbank, num_mel_bins: 40, window_type: rectangular, remove_dc_offset: false, low_freq: 0, dither: 1.0}
window_seconds: 15.98
gru_sizes: [32, 64]
seeds: 3
delays: [0]
lr: 1e-3
min_epoch: 50
max_epoch: 250
patience: 15
