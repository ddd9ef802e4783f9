import json

import numpy as np

from lftool import Format, LightField, hookimpl


@hookimpl
def register_formats(register):
    register(Format("text", module="lftool_text", endings=(".lf.json",)))


def read(path, request):
    return [LightField.of(np.array(json.loads(path.read_bytes()), np.uint8))]


def prepare(output):
    output.need_one_frame("a text file")
    output.need_dtype("a text file", "uint8")
    return lambda path: path.write_text(json.dumps(output.frame()[:].tolist()), "ascii")
