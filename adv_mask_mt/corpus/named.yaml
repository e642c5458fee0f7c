# The public corpora that `prepare` knows by name.
#
# langs      the usual direction
# rules      fields of `Corpus`
# texts      each split's parts, which are read one after the other. A part names the text, and then its tokenised form
#            if the makers publish one
# downloads  `members` are the files that are needed from an archive
#
# In a file's name, {lang} is de or en, and {role} is ref or src for those.

multi30k:
  langs: [en, de]
  merges: 10000
  rules: {}
  texts:
    train:
      layout: lines
      parts:
        - ["train.{lang}.gz", "train.lc.norm.tok.{lang}"]
    valid:
      layout: lines
      parts:
        - ["val.{lang}.gz", "val.lc.norm.tok.{lang}"]
    test:
      layout: lines
      parts:
        - ["test_2016_flickr.{lang}.gz", "test_2016_flickr.lc.norm.tok.{lang}"]
  downloads:
    - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.de.gz
      checksum: sha256:9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8
    - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.en.gz
      checksum: sha256:611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9
    - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.de.gz
      checksum: sha256:726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6
    - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.en.gz
      checksum: sha256:d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f
    - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.de.gz
      checksum: sha256:f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a
    - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.en.gz
      checksum: sha256:14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28
    - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/test_2016_flickr.lc.norm.tok.de
      checksum: sha256:c6a33d39d48f9f510de147651316cd9d918e09ad0219df734a2f16b6baccacc4
    - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/test_2016_flickr.lc.norm.tok.en
      checksum: sha256:5b7f32627cf99eced828311b955dae9800bb52bc8b91cf8b6526829e605b29d2
    - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/train.lc.norm.tok.de
      checksum: sha256:cb5a23529b65ec2061f1dc446192a9c37382b63cc75f81a0be59d34894b3a505
    - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/train.lc.norm.tok.en
      checksum: sha256:08925f8e0572bcd5a006702fc5fe20e2d77c6917d4eebd576fc20de6693c2119
    - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/val.lc.norm.tok.de
      checksum: sha256:97232bd273eceb7207f689527386a97e4be2616b18ada47576bdaf96c8ae1f00
    - url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/val.lc.norm.tok.en
      checksum: sha256:46573ce391ae227f1c72f873392436a20ef18e0a6d518098cfbd70b77c8572ec

iwslt14:
  langs: [de, en]
  merges: 10000
  rules: {max_words: 175, max_ratio: 1.5, valid_every: 23}
  texts:
    train:
      layout: talks
      parts:
        - ["de-en/train.tags.de-en.{lang}"]
    test:
      layout: segments
      parts:
        - ["de-en/IWSLT14.TED.dev2010.de-en.{lang}.xml"]
        - ["de-en/IWSLT14.TEDX.dev2012.de-en.{lang}.xml"]
        - ["de-en/IWSLT14.TED.tst2010.de-en.{lang}.xml"]
        - ["de-en/IWSLT14.TED.tst2011.de-en.{lang}.xml"]
        - ["de-en/IWSLT14.TED.tst2012.de-en.{lang}.xml"]
  downloads:
    - url: https://dl.fbaipublicfiles.com/fairseq/data/iwslt14/de-en.tgz
      checksum: sha256:2c0e4d19e99384ffc7a395d6639297f98fd86a424b02a2ac1f52cd1ff85cf275
      members:
        - de-en/train.tags.de-en.{lang}
        - de-en/IWSLT14.TED.dev2010.de-en.{lang}.xml
        - de-en/IWSLT14.TEDX.dev2012.de-en.{lang}.xml
        - de-en/IWSLT14.TED.tst2010.de-en.{lang}.xml
        - de-en/IWSLT14.TED.tst2011.de-en.{lang}.xml
        - de-en/IWSLT14.TED.tst2012.de-en.{lang}.xml

wmt14:
  langs: [en, de]
  merges: 32000
  rules: {max_words: 250, max_ratio: 1.5}
  texts:
    train:
      layout: lines
      parts:
        - ["training/europarl-v7.de-en.{lang}"]
        - ["commoncrawl.de-en.{lang}"]
        - ["training/news-commentary-v9.de-en.{lang}"]
    valid:
      layout: lines
      parts:
        - ["dev/newstest2013.{lang}"]
    test:
      layout: segments
      parts:
        - ["test-full/newstest2014-deen-{role}.{lang}.sgm"]
  downloads:
    - url: http://statmt.org/wmt13/training-parallel-europarl-v7.tgz
      checksum: sha256:0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7
      members:
        - training/europarl-v7.de-en.{lang}
    - url: http://statmt.org/wmt13/training-parallel-commoncrawl.tgz
      checksum: sha256:c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5
      members:
        - commoncrawl.de-en.{lang}
    - url: http://statmt.org/wmt14/training-parallel-nc-v9.tgz
      checksum: sha256:cb8953f292298e6877ae433c98912b927cb0766b303f4540512ddd286c748485
      members:
        - training/news-commentary-v9.de-en.{lang}
    - url: http://data.statmt.org/wmt17/translation-task/dev.tgz
      checksum: null
      members:
        - dev/newstest2013.{lang}
    - url: http://statmt.org/wmt14/test-full.tgz
      checksum: md5:a8cd784e006feb32ac6f3d9ec7eb389a
      members:
        - test-full/newstest2014-deen-{role}.{lang}.sgm
