description: fairseq's ConvS2S for this corpus, on the budget of iwslt14-plain
extends: [iwslt14-plain, ../../table/convs2s.yaml]
train:
  arch: fconv_iwslt_de_en
