# mTEDx's settings, scaled from its 50 hours to ETAPE's 22, so that each recording is seen as often.
extends: ../../template/conf/adapt_paper_ssl.yaml
max_epoch: 18  # of 500 updates
scheduler_conf: {warmup_steps_list: [0, 9000]}
