about: |
  Speech recognition on Common Voice French (table 2): ./run.sh --corpus DIR [--ssl NAME --finetune true]
  DIR is any release from mozilladatacollective.com, unpacked: fr/clips/ and fr/{train,dev,test}.tsv.
reader: commonvoice
tasks: [asr]
sub_tasks:
  commonvoice: {with_encoder: {finetune: "true"}}

# What a run needs for its score to stand beside the paper's. Only lebench's own copy of this section is read.
published:
  task: asr
  settings:
    - {option: normalise, value: commonvoice, otherwise: the text profile is not commonvoice}
    - {option: spelling, value: "", otherwise: a spelling map was applied}
  sizes:
    train: {unit: hours, amount: 428, below: 0.025, above: 0.025}
    dev: {unit: hours, amount: 24, below: 0.025, above: 0.025}
    test: {unit: hours, amount: 25, below: 0.025, above: 0.025}
