# mTEDx's settings, scaled from its 50 hours to MEDIA's 41.5, so that each recording is seen as often.
extends: ../../template/conf/adapt_paper_ssl.yaml
max_epoch: 33  # of 500 updates
scheduler_conf: {warmup_steps_list: [0, 16500]}
