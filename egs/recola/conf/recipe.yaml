about: |
  Arousal and valence on RECOLA (table 5): ./run.sh --corpus DIR [--ssl NAME]
  DIR holds the AVEC 2016 package (recordings_audio/, ratings_gold_standard/) or the per-annotator release.
reader: recola
tasks: [emotion]
sub_tasks:
  recola: {}  # one run rates both dimensions

# What a run needs for its score to stand beside the paper's. Only lebench's own copy of this section is read.
published:
  task: emotion
  sizes:
    train: {unit: utterances, amount: 9}
    dev: {unit: utterances, amount: 9}
    test: {unit: utterances, amount: 9}
