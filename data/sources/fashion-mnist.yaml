# 60,000 training and 10,000 test images of clothes. Cite Xiao, Rasul and Vollgraf, arXiv:1708.07747.
credit: Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research (MIT).
classes: [T-shirt/top, Trouser, Pullover, Dress, Coat, Sandal, Shirt, Sneaker, Bag, Ankle boot]
handwriting: false
mirrors:
  - https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/
  - http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/
files:
  train-images-idx3-ubyte.gz: sha256:3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84
  train-labels-idx1-ubyte.gz: sha256:a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845
  t10k-images-idx3-ubyte.gz: sha256:346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073
  t10k-labels-idx1-ubyte.gz: sha256:67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5
