#!/usr/bin/env bash
# The small hybrid preset with Kaldi's own scripts. Run in a folder with steps/, utils/, dict/, lm.arpa and data/.
set -euo pipefail
nj=$1
common=(--cmd run.pl)

utils/prepare_lang.sh dict '<unk>' lang_tmp data/lang
cp -r data/lang data/lang_test
arpa2fst --disambig-symbol='#0' --read-symbol-table=data/lang/words.txt lm.arpa data/lang_test/G.fst
for set in train dev test; do
  utils/copy_data_dir.sh --validate-opts --non-print "data/$set" "data/${set}_hires"
  steps/make_mfcc.sh "${common[@]}" --nj "$nj" --mfcc-config hires.conf "data/${set}_hires"
  steps/compute_cmvn_stats.sh "data/${set}_hires"
  [ $set != test ] || continue
  steps/make_mfcc.sh "${common[@]}" --nj "$nj" --mfcc-config mfcc.conf "data/$set"
  steps/compute_cmvn_stats.sh "data/$set"
done

score() { # MODEL DECODER
  utils/mkgraph.sh data/lang_test "exp/$1" "exp/$1/graph"
  "steps/$2" "${common[@]}" --nj "$nj" "exp/$1/graph" data/dev "exp/$1/decode_dev"
}
steps/train_mono.sh "${common[@]}" --nj "$nj" data/train data/lang exp/mono
score mono decode.sh
steps/align_si.sh "${common[@]}" --nj "$nj" --use-graphs true data/train data/lang exp/mono exp/mono_ali
steps/train_deltas.sh "${common[@]}" 600 5000 data/train data/lang exp/mono_ali exp/tri1
score tri1 decode.sh
steps/align_si.sh "${common[@]}" --nj "$nj" --use-graphs true data/train data/lang exp/tri1 exp/tri1_ali
steps/train_lda_mllt.sh "${common[@]}" 800 7000 data/train data/lang exp/tri1_ali exp/tri2
score tri2 decode.sh
steps/align_si.sh "${common[@]}" --nj "$nj" --use-graphs true data/train data/lang exp/tri2 exp/tri2_ali
steps/train_sat.sh "${common[@]}" 800 7000 data/train data/lang exp/tri2_ali exp/tri3
score tri3 decode_fmllr.sh
steps/align_fmllr_lats.sh "${common[@]}" --nj "$nj" --generate-ali-from-lats true data/train data/lang exp/tri3 exp/lats

cp -r data/lang data/lang_chain
steps/nnet3/chain/gen_topo.py "$(cat data/lang/phones/nonsilence.csl)" "$(cat data/lang/phones/silence.csl)" >data/lang_chain/topo
steps/nnet3/chain/build_tree.sh "${common[@]}" --frame-subsampling-factor 3 \
  --context-opts '--context-width=2 --central-position=1' 600 data/train data/lang_chain exp/lats exp/tree
targets=$(tree-info exp/tree/tree | awk '/num-pdfs/ {print $2}')
mkdir -p exp/chain/configs
{
  echo "input dim=40 name=input"
  echo "fixed-affine-layer name=lda input=Append(-1,0,1) affine-transform-file=exp/chain/configs/lda.mat"
  echo "relu-batchnorm-dropout-layer name=first dim=256 l2-regularize=0.008 dropout-proportion=0.0 dropout-per-dim-continuous=true"
  number=0
  for stride in 1 1 0 3 3 3; do
    echo "tdnnf-layer name=f$((number += 1)) dim=256 bottleneck-dim=64 time-stride=$stride l2-regularize=0.008 dropout-proportion=0.0"
  done
  echo "linear-component name=shared dim=128 l2-regularize=0.008 orthonormal-constraint=-1.0"
  echo "prefinal-layer name=chain input=shared big-dim=256 small-dim=128 l2-regularize=0.008"
  echo "output-layer name=output dim=$targets include-log-softmax=false l2-regularize=0.002"
  echo "prefinal-layer name=xent input=shared big-dim=256 small-dim=128 l2-regularize=0.008"
  echo "output-layer name=output-xent dim=$targets learning-rate-factor=5 l2-regularize=0.002"
} >exp/chain/configs/network.xconfig
steps/nnet3/xconfig_to_configs.py --xconfig-file exp/chain/configs/network.xconfig --config-dir exp/chain/configs
steps/nnet3/chain/train.py "${common[@]}" --stage -10 --use-gpu no --feat.cmvn-opts '--norm-means=false --norm-vars=false' \
  --chain.xent-regularize 0.1 --chain.leaky-hmm-coefficient 0.1 --chain.l2-regularize 0 --chain.apply-deriv-weights false \
  --chain.lm-opts=--num-extra-lm-states=2000 --egs.chunk-width 150,110,100 \
  --egs.opts '--frames-overlap-per-eg 0 --constrained false --num-utts-subset 100' \
  --trainer.num-chunk-per-minibatch 32 --trainer.frames-per-iter 150000 --trainer.num-epochs 3 --trainer.max-param-change 2 \
  --trainer.optimization.num-jobs-initial 2 --trainer.optimization.num-jobs-final 2 \
  --trainer.optimization.initial-effective-lrate 2e-3 --trainer.optimization.final-effective-lrate 2e-4 \
  --feat-dir data/train_hires --tree-dir exp/tree --lat-dir exp/lats --dir exp/chain
utils/mkgraph.sh --self-loop-scale 1.0 data/lang_test exp/chain exp/chain/graph
for set in dev test; do
  steps/nnet3/decode.sh "${common[@]}" --nj "$nj" --acwt 1.0 --post-decode-acwt 10 --frames-per-chunk 150 \
    --skip-diagnostics true exp/chain/graph "data/${set}_hires" "exp/chain/decode_$set"
done
