"""The network as a scikit-learn estimator, for use without a project."""
