"""The napari plugin: it translates between layers and the lftool API."""
