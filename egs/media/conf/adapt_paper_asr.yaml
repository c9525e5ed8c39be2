# mTEDx's settings, scaled from its 50 hours to MEDIA's 41.5, so that each recording is seen as often.
extends: ../../template/conf/adapt_paper_asr.yaml
max_epoch: 33  # of 2,000 updates
frontend_conf: {frozen_batches: 165000}  # the first eighth
scheduler_conf: &schedule {max_steps: 66000}
scheduler2_conf: *schedule
