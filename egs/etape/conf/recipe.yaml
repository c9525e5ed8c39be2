about: |
  Speech recognition on ETAPE (tables 1 and 2): ./run.sh --corpus DIR [--ssl NAME] [--lm-text DIR]
  DIR is ELRA-E0046: .trs or .stm transcripts and their audio, at any depth. The official split is built in.
reader: broadcast
tasks: [asr]
aligner: sclite  # as in the campaign
recording: show
sub_tasks:
  etape-hybrid: {options: {system: hybrid}}
  etape-e2e: {options: {system: e2e}, with_encoder: {finetune: "true"}}

# What a run needs for its score to stand beside the paper's. Only lebench's own copy of this section is read.
published:
  task: asr
  systems: [hybrid, e2e]
  settings:
    - {option: normalise, value: ester, otherwise: the text profile is not ester}
  sizes:  # the hours of the UEMs, which the paper rounds
    train: {unit: hours, amount: 22, below: 0.15, above: 0.15}
    dev: {unit: hours, amount: 7, below: 0.15, above: 0.15}
    test: {unit: hours, amount: 7, below: 0.15, above: 0.15}
