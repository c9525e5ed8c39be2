# mTEDx's settings, scaled from its 50 hours to ETAPE's 22, so that each recording is seen as often.
extends: ../../template/conf/adapt_paper_asr.yaml
max_epoch: 18  # of 2,000 updates
frontend_conf: {frozen_batches: 90000}  # the first eighth
scheduler_conf: &schedule {max_steps: 36000}
scheduler2_conf: *schedule
