"""From a data source to arrays of images and labels."""
