about: |
  Spoken language understanding on MEDIA (table 3): ./run.sh --corpus DIR [--ssl NAME] [--adapt ssl|asr]
  DIR holds ELRA-E0024 (media_*.xml) and ELRA-S0272 (the stereo dialogues), at any depth.
reader: media
tasks: [slu, asr]
sub_tasks:
  media: {}

# What a run needs for its score to stand beside the paper's. Only lebench's own copy of this section is read.
published:
  task: slu
  settings:
    - {option: labels, value: relax, otherwise: the labels are not the relax ones}
  sizes:
    train: {unit: utterances, amount: 12908, below: 0.02, above: 1.3}  # ours also has the wizard's turns
    dev: {unit: utterances, amount: 1259, below: 0.02, above: 0.02}
    test: {unit: utterances, amount: 3005, below: 0.02, above: 0.02}
