extends: st_paper_common.yaml
encoder_conf: {projection_size: 256}  # the paper does not state this width
model_conf: {scaled_embeddings: true}
