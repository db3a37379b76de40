# 60,000 training and 10,000 test images of cursive Japanese. Cite Clanuwat et al., arXiv:1812.01718.
credit: >-
  KMNIST Dataset, by CODH, adapted from the Kuzushiji Dataset of NIJL and others,
  doi:10.20676/00000341 (CC BY-SA 4.0).
classes: [o, ki, su, tsu, na, ha, ma, ya, re, wo]
handwriting: true
mirrors:
  - https://codh.rois.ac.jp/kmnist/dataset/kmnist/
  - http://codh.rois.ac.jp/kmnist/dataset/kmnist/
files:
  train-images-idx3-ubyte.gz: sha256:51467d22d8cc72929e2a028a0428f2086b092bb31cfb79c69cc0a90ce135fde4
  train-labels-idx1-ubyte.gz: sha256:e38f9ebcd0f3ebcdec7fc8eabdcdaef93bb0df8ea12bee65224341c8183d8e17
  t10k-images-idx3-ubyte.gz: sha256:edd7a857845ad6bb1d0ba43fe7e794d164fe2dce499a1694695a792adfac43c5
  t10k-labels-idx1-ubyte.gz: sha256:20bb9a0ef54c7db3efc55a92eef5582c109615df22683c380526788f98e42a1c
