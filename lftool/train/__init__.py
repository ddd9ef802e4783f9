"""Training a method's network. `from lftool.train.api import train` is the way in; docs/training.md is the manual."""
