# MNIST rebuilt from its sources, with 60,000 training and 60,000 test images. Cite Yadav and Bottou,
# "Cold Case: The Lost MNIST Digits", NeurIPS 2019. The image files' hashes are torchvision's MD5.
credit: QMNIST, by Chhavi Yadav and Léon Bottou (BSD-style licence).
classes: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
handwriting: true
mirrors:
  - https://raw.githubusercontent.com/facebookresearch/qmnist/master/
files:
  qmnist-train-images-idx3-ubyte.gz: md5:ed72d4157d28c017586c42bc6afe6370
  qmnist-train-labels-idx2-int.gz: sha256:2c05dc77f6b916b38e455e97ab129a42a444f3dbef09b278a366f82904e0dd9f
  qmnist-test-images-idx3-ubyte.gz: md5:1394631089c404de565df7b7aeaf9412
  qmnist-test-labels-idx2-int.gz: sha256:9fbcbe594c3766fdf4f0b15c5165dc0d1e57ac604e01422608bb72c906030d06
