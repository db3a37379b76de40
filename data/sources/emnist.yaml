# Handwritten letters and digits, in one zip file of 562 MB. Cite Cohen, Afshar, Tapson and van Schaik,
# arXiv:1702.05373. The hash is torchvision's. NIST states no licence.
credit: EMNIST, by Gregory Cohen, Saeed Afshar, Jonathan Tapson and André van Schaik.
handwriting: true
# The zip holds six sets. In place of balanced, name byclass, bymerge, digits, letters or mnist.
parts: {train: emnist-balanced-train-*, test: emnist-balanced-test-*}
mirrors:
  - https://biometrics.nist.gov/cs_links/EMNIST/
files:
  gzip.zip: md5:58c8d27c78d21e728a6bc7b3cc06412e
