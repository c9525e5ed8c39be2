about: |
  Satisfaction on AlloSat (table 5): ./run.sh --corpus DIR [--ssl NAME]
  DIR holds audio/, annotations/labels/, train.txt, dev.txt and test.txt.
reader: allosat
tasks: [emotion]
sub_tasks:
  allosat: {}

# What a run needs for its score to stand beside the paper's. Only lebench's own copy of this section is read.
published:
  task: emotion
  sizes:
    train: {unit: utterances, amount: 201}
    dev: {unit: utterances, amount: 42}
    test: {unit: utterances, amount: 60}
