description: fairseq's ConvS2S for this corpus, on the budget of wmt14-plain
extends: [wmt14-plain, ../../table/convs2s.yaml]
train:
  arch: fconv_wmt_en_de
