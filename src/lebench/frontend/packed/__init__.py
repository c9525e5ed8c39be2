"""wav2vec 2.0 and its kin over utterances laid end to end, without padding, on a transformers model's weights."""
