# The first 6,000 training and 2,000 test images of MNIST, unchanged. Its authors state no licence,
# and other distributors give it as CC BY-SA 3.0. The project's MIT licence does not cover it.
credit: MNIST, by Yann LeCun, Corinna Cortes and Christopher Burges (a sample).
handwriting: true
