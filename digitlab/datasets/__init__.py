"""From a data source to the images that the network is shown."""
