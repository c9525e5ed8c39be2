# Overrides adapt_paper_ssl.yaml for XLSR-53, whose published run resumes at update 1,000,000 instead of 500,000.
# By then the learning rate has fallen further, and the Gumbel temperature has reached its floor.
pretraining: {gumbel_temperature: 0.1}
optim_conf: {lr: 1e-6}
scheduler_conf: {warmup_lr_list: [1e-6, 0.0]}
