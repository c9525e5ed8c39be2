# Ten minutes of speech need smaller batches than an hour does, to make enough steps.
batch_bins: 1000
max_epoch: 20
optim_conf: {lr: 0.004}
scheduler_conf: {warmup_steps: 100}
# Sixty words need only one recurrent layer, and the search does not use the attention decoder.
encoder_conf: {projection_size: 128, rnn_layers: 1, rnn_size: 128, dropout: 0.1}
model_conf: {ctc_weight: 1.0}
