name: lftool
display_name: lftool
contributions:
  commands:
    - id: lftool.read
      title: Read a light field
      python_name: lftool_napari.contributions:get_reader
    - id: lftool.write
      title: Write a light field
      python_name: lftool_napari.contributions:write_layer
    - id: lftool.demo
      title: Render the demo scene
      python_name: lftool_napari.contributions:demo_data
    - id: lftool.tools
      title: All light-field tools
      python_name: lftool_napari.widgets.tools:AllTools
    - id: lftool.files
      title: Open or save a light field
      python_name: lftool_napari.widgets.files:Files
    - id: lftool.explore
      title: Explore a light field
      python_name: lftool_napari.widgets.explore:Explore
    - id: lftool.sr
      title: Super-resolve a light field
      python_name: lftool_napari.widgets.restore:SuperResolve
    - id: lftool.denoise
      title: Denoise a light field
      python_name: lftool_napari.widgets.restore:Denoise
    - id: lftool.compare
      title: Compare light fields
      python_name: lftool_napari.widgets.compare:Compare
  readers:
    # napari chooses by name alone, so claiming every picture would make it ask about each photograph.
    - command: lftool.read
      accepts_directories: true
      filename_patterns: ["*.h5", "*.hdf5", "*.hdf", "*.he5", "*.mat", "*.tif", "*.tiff", "*.btf", "*.npy", "*.npz",
                          "*.zarr", "*eslf.png", "*eslf.jpg", "*_qs[0-9]*x[0-9]*"]
  writers:
    - command: lftool.write
      display_name: light field
      layer_types: [image]
      filename_extensions: [.tif, .tiff, .btf, .h5, .hdf5, .hdf, .he5, .mat, .npy, .npz, .zarr, .png, .gif]
    - command: lftool.write
      display_name: folder of views
      layer_types: [image]
  sample_data:
    - key: demo
      display_name: Demo light field
      command: lftool.demo
  widgets:
    - {command: lftool.tools, display_name: All tools}
    - {command: lftool.files, display_name: Open and save}
    - {command: lftool.explore, display_name: Explore}
    - {command: lftool.sr, display_name: Super-resolve}
    - {command: lftool.denoise, display_name: Denoise}
    - {command: lftool.compare, display_name: Compare}
  menus:
    napari/layers/filter:
      - command: lftool.sr
      - command: lftool.denoise
    napari/layers/visualize:
      - command: lftool.explore
    napari/layers/measure:
      - command: lftool.compare
    napari/file/io_utilities:
      - command: lftool.files
